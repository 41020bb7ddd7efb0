// A square of outputs for a few filters, and the patch of image that it reads: the square's own
// pixels and a halo around them. The tiled and unrolled rungs differ only in their inner loops.
#pragma once

#include "common/divisor.hpp"
#include "common/launch.cuh"
#include "conv2d/layer.hpp"

namespace rungs::conv2d::f32 {

constexpr int kTile = 16;
constexpr int kTileThreads = kTile * kTile;
constexpr int kManyFilters = 8;

// How many filters share one staged patch.
inline int filters_per_tile(const Shape& shape) {
  return shape.filters / shape.groups > 2 ? kManyFilters : 1;
}

inline Index patch_height(const Shape& shape) {
  return Index{kTile - 1} * shape.stride.height + shape.window().height;
}

inline Index patch_width(const Shape& shape) {
  return Index{kTile - 1} * shape.stride.width + shape.window().width;
}

inline Index tile_shared_bytes(const Shape& shape) {
  return (shape.filter.area() * filters_per_tile(shape) +
          patch_height(shape) * patch_width(shape)) *
         sizeof(float);
}

inline const char* declines_large_patches(const Args& args) {
  constexpr Index kSharedBytes = 48 * 1024;
  const bool fits = patch_height(args.shape) <= kSharedBytes &&
                    patch_width(args.shape) <= kSharedBytes &&
                    tile_shared_bytes(args.shape) <= kSharedBytes;
  return fits ? nullptr : "a tile's patch of the image does not fit in 48 KB of shared memory";
}

// Blocks are numbered across the image, then down it, then through the filters and the batch.
struct TiledLayer : Layer {
  explicit TiledLayer(const Args& args)
      : Layer(args),
        tiles_across(ceil_div(out.width, kTile)),
        tiles_down(ceil_div(out.height, kTile)),
        filter_tiles(ceil_div(group_filters, filters_per_tile(*this))),
        group_count(groups),
        pitch(patch_width(*this)),
        patch_area(patch_height(*this) * pitch.value()) {}

  Divisor tiles_across;
  Divisor tiles_down;
  Divisor filter_tiles;
  Divisor group_count;
  Divisor pitch;
  int patch_area;

  [[nodiscard]] Grid grid() const {
    const Index blocks =
        Index{tiles_across.value()} * tiles_down.value() * filter_tiles.value() * groups * batch;
    return {dim3(blocks), dim3(kTile, kTile), static_cast<std::size_t>(tile_shared_bytes(*this))};
  }
};

template <int kFilters>
class HaloTile {
 public:
  // One tap's weight in each filter, aligned so that they load as vectors.
  struct alignas(sizeof(float) * kFilters) Tap {
    float of_filter[kFilters];
  };

  __device__ explicit HaloTile(const TiledLayer& layer) : layer_(layer) {
    int rest = blockIdx.x;
    const auto next_digit = [&rest](const Divisor& base) {
      const int digit = rest % base;
      rest = rest / base;
      return digit;
    };
    first_column_ = next_digit(layer.tiles_across) * kTile;
    first_row_ = next_digit(layer.tiles_down) * kTile;
    const int filter_in_group = next_digit(layer.filter_tiles) * kFilters;
    group_ = next_digit(layer.group_count);
    sample_ = rest;
    first_filter_ = group_ * layer.group_filters + filter_in_group;
    filters_left_ = layer.group_filters - filter_in_group;
  }

  // Copies one channel's patch, with zeros for the padding, and its taps to shared memory.
  __device__ void stage(int channel) const {
    const float* plane = layer_.group_input(sample_, group_) + channel * layer_.image.area();
    const int thread = threadIdx.y * kTile + threadIdx.x;
#pragma unroll 1
    for (int i = thread; i < layer_.patch_area; i += kTileThreads) {
      patch()[i] = layer_.pixel_or_zero(plane, layer_.top(first_row_) + i / layer_.pitch,
                                        layer_.left(first_column_) + i % layer_.pitch);
    }
    const int area = layer_.filter.area();
#pragma unroll 1
    for (unsigned i = thread; i < 1U * area * kFilters; i += kTileThreads) {
      const int tap = i / kFilters;
      const int filter = i % kFilters;
      const Index source = Index{first_filter_ + filter} * layer_.terms + channel * area + tap;
      taps()[tap].of_filter[filter] = filter < filters_left_ ? layer_.weights[source] : 0.0F;
    }
  }

  __device__ Tap* taps() const { return dynamic_shared<Tap>(); }
  __device__ int pitch() const { return layer_.pitch.value(); }

  // The top left corner of this thread's window in the patch.
  __device__ const float* window() const {
    return patch() + threadIdx.y * layer_.stride.height * pitch() +
           threadIdx.x * layer_.stride.width;
  }

  __device__ void store(const float (&sums)[kFilters]) const {
    const int row = first_row_ + threadIdx.y;
    const int column = first_column_ + threadIdx.x;
    if (row >= layer_.out.height || column >= layer_.out.width) return;
    float* output = layer_.output + layer_.output_plane(sample_, first_filter_) +
                    Index{row} * layer_.out.width + column;
#pragma unroll
    for (int filter = 0; filter < kFilters; ++filter) {
      if (filter < filters_left_) output[filter * layer_.out.area()] = sums[filter];
    }
  }

 private:
  __device__ float* patch() const {
    return dynamic_shared<float>() + layer_.filter.height * layer_.filter.width * kFilters;
  }

  const TiledLayer& layer_;
  int sample_;
  int group_;
  int first_filter_;
  int filters_left_;
  int first_row_;
  int first_column_;
};

}  // namespace rungs::conv2d::f32
