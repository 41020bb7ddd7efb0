// A square of outputs for a few filters, and the patch of image that it reads: the square's own
// pixels and a halo around them. The tiled and unrolled rungs differ only in their inner loops.
#pragma once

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

RUNGS_HOST_DEVICE inline Index patch_height(const Shape& shape) {
  return Index{kTile - 1} * shape.stride.height + shape.window().height;
}

RUNGS_HOST_DEVICE inline Index patch_width(const Shape& shape) {
  return Index{kTile - 1} * shape.stride.width + shape.window().width;
}

inline Grid tile_grid(const Layer& layer) {
  const int filters = filters_per_tile(layer);
  const Index blocks = ceil_div(layer.out.width, kTile) * ceil_div(layer.out.height, kTile) *
                       ceil_div(layer.group_filters, filters) * layer.groups * layer.batch;
  const Index floats = layer.filter.area() * filters + patch_height(layer) * patch_width(layer);
  return {dim3(blocks), dim3(kTile, kTile), floats * sizeof(float)};
}

inline const char* declines_large_patches(const Args& args) {
  constexpr Index kSharedBytes = 48 * 1024;
  const bool fits = patch_height(args.shape) <= kSharedBytes &&
                    patch_width(args.shape) <= kSharedBytes &&
                    tile_grid(Layer(args)).shared_bytes <= kSharedBytes;
  return fits ? nullptr : "a tile's patch of the image does not fit in 48 KB of shared memory";
}

template <int kFilters>
class HaloTile {
 public:
  // One tap's weight in each filter, aligned so that they load as vectors.
  struct alignas(sizeof(float) * kFilters) Tap {
    float of_filter[kFilters];
  };

  __device__ explicit HaloTile(const Layer& layer) : layer_(layer) {
    unsigned rest = blockIdx.x;
    const auto next_digit = [&rest](unsigned base) {
      const unsigned digit = rest % base;
      rest /= base;
      return static_cast<int>(digit);
    };
    first_column_ = next_digit(ceil_div(layer.out.width, kTile)) * kTile;
    first_row_ = next_digit(ceil_div(layer.out.height, kTile)) * kTile;
    const int filter_in_group = next_digit(ceil_div(layer.group_filters, kFilters)) * kFilters;
    group_ = next_digit(layer.groups);
    sample_ = rest;
    first_filter_ = group_ * layer.group_filters + filter_in_group;
    filters_left_ = layer.group_filters - filter_in_group;
  }

  // Copies one channel's patch, with zeros for the padding, and its taps to shared memory.
  __device__ void stage(int channel) const {
    const float* plane = layer_.group_input(sample_, group_) + channel * layer_.image.area();
    const int height = patch_height(layer_);
    for (int y = threadIdx.y; y < height; y += kTile) {
      for (int x = threadIdx.x; x < pitch(); x += kTile) {
        patch()[y * pitch() + x] =
            layer_.pixel_or_zero(plane, layer_.top(first_row_) + y, layer_.left(first_column_) + x);
      }
    }
    const int area = layer_.filter.area();
    for (int i = threadIdx.y * kTile + threadIdx.x; i < area * kFilters; i += kTileThreads) {
      const int tap = i / kFilters;
      const int filter = i % kFilters;
      const Index source = Index{first_filter_ + filter} * layer_.terms + channel * area + tap;
      taps()[tap].of_filter[filter] = filter < filters_left_ ? layer_.weights[source] : 0.0F;
    }
  }

  __device__ Tap* taps() const { return dynamic_shared<Tap>(); }
  __device__ int pitch() const { return patch_width(layer_); }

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

  const Layer& layer_;
  int sample_;
  int group_;
  int first_filter_;
  int filters_left_;
  int first_row_;
  int first_column_;
};

}  // namespace rungs::conv2d::f32
