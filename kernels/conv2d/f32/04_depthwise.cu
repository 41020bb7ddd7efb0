// Depthwise convolution: a thread slides the filter down a strip of the image, all in registers.
//
// Before: a block waited at a barrier for one small patch, and then did little with it.
// Change: when a filter reads one channel, memory is the limit. A thread asks for a whole strip at
//         once, 16 bytes a load, and uses each row for every output that it touches.
// Watch:  no shared memory and no barrier; the rate nears that of a plain copy.
#include <climits>

#include "common/divisor.hpp"
#include "common/launch.cuh"
#include "conv2d/layer.hpp"

namespace rungs::conv2d::f32 {
namespace {

constexpr int kThreads = 128;
constexpr int kVector = 4;

// Fills `pixels` from column `left` on. With vectors, the padding is kHalo and `left + kHalo` is a
// multiple of four, as is the image's width, so each vector is wholly inside or wholly outside.
template <bool kVectors, int kHalo, int kCount>
__device__ void load_row(const Layer& layer, const float* plane, int y, int left,
                         float (&pixels)[kCount]) {
  const float* row = plane + Index{y} * layer.image.width + left;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const bool inside = layer.has_row(y) && layer.has_column(left + i);
    if constexpr (!kVectors) {
      pixels[i] = inside ? row[i] : 0.0F;
    } else if (i == 0 || (i - kHalo) % kVector == 0) {
      // The compiler narrows the two outer vectors to the lanes that are used.
      const int start = i == 0 ? kHalo - kVector : i;
      const float4 vector = inside ? *reinterpret_cast<const float4*>(row + start) : float4{};
      const float lanes[kVector] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
      for (int lane = 0; lane < kVector; ++lane) {
        if (start + lane >= 0 && start + lane < kCount) pixels[start + lane] = lanes[lane];
      }
    }
  }
}

// Threads are numbered across a plane, then down it, then through the filters and the batch.
struct Strips {
  int count;
  Divisor across;
  Divisor down;
  Divisor filters;
  Divisor group_filters;
};

// A thread computes kRows x kColumns outputs. Left to choose (0), the compiler gives a 3x3 filter
// too few registers to start all its loads at once.
template <int kFilter, int kStride, int kRows, int kColumns>
__global__ void __launch_bounds__(kThreads, kFilter == 3 ? 8 : 0)
    depthwise(Layer layer, Strips strips) {
  const int strip = blockIdx.x * kThreads + threadIdx.x;
  if (strip >= strips.count) return;
  const int column = strip % strips.across * kColumns;
  const int first_row = strip / strips.across % strips.down * kRows;
  const int plane_index = strip / strips.across / strips.down;
  const int filter = plane_index % strips.filters;
  const float* plane = layer.input + plane_index / strips.group_filters * layer.image.area();

  float taps[kFilter * kFilter];
#pragma unroll
  for (int tap = 0; tap < kFilter * kFilter; ++tap) {
    taps[tap] = layer.weights[Index{filter} * kFilter * kFilter + tap];
  }

  float sums[kRows][kColumns] = {};
#pragma unroll
  for (int y = 0; y < (kRows - 1) * kStride + kFilter; ++y) {
    float pixels[(kColumns - 1) * kStride + kFilter];
    load_row<kColumns == kVector, kFilter / 2>(layer, plane, layer.top(first_row) + y,
                                               layer.left(column), pixels);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int tap_row = y - row * kStride;
      if (tap_row < 0 || tap_row >= kFilter) continue;
#pragma unroll
      for (int i = 0; i < kFilter * kColumns; ++i) {
        const int x = i % kColumns;
        const int tap_column = i / kColumns;
        sums[row][x] += pixels[x * kStride + tap_column] * taps[tap_row * kFilter + tap_column];
      }
    }
  }

  float* output =
      layer.output + (plane_index * layer.out.height + first_row) * layer.out.width + column;
#pragma unroll
  for (int row = 0; row < kRows; ++row, output += layer.out.width) {
    if (first_row + row >= layer.out.height) continue;
    if constexpr (kColumns == kVector) {
      // A streaming store: nothing here reads the output again.
      __stcs(reinterpret_cast<float4*>(output),
             float4{sums[row][0], sums[row][1], sums[row][2], sums[row][3]});
    } else {
      *output = sums[row][0];
    }
  }
}

bool takes_vectors(const Layer& layer) {
  return layer.padding.width == layer.filter.width / 2 && layer.image.width % kVector == 0 &&
         layer.out.width % kVector == 0 && is_aligned(layer.input, sizeof(float4)) &&
         is_aligned(layer.output, sizeof(float4));
}

template <int kFilter, int kStride, int kRows>
void launch_strips(const Layer& layer, Stream stream) {
  const bool vectors = takes_vectors(layer);
  const int across = layer.out.width / (vectors ? kVector : 1);
  const int down = ceil_div(layer.out.height, kRows);
  const Strips strips{across * down * layer.filters * layer.batch, Divisor(across), Divisor(down),
                      Divisor(layer.filters), Divisor(layer.group_filters)};
  launch_kernel(
      vectors ? depthwise<kFilter, kStride, kRows, kVector> : depthwise<kFilter, kStride, kRows, 1>,
      {dim3(ceil_div(strips.count, kThreads)), dim3(kThreads)}, stream, layer, strips);
}

// A taller strip reads its halo less often, which pays once the filter is large.
void launch(const Args& args, Stream stream) {
  const Layer layer(args);
  const bool dense = layer.stride.width == 1;
  if (layer.filter.width == 3) {
    (dense ? launch_strips<3, 1, 2> : launch_strips<3, 2, 2>)(layer, stream);
  } else if (layer.filter.width == 5) {
    (dense ? launch_strips<5, 1, 4> : launch_strips<5, 2, 2>)(layer, stream);
  } else {
    (dense ? launch_strips<7, 1, 4> : launch_strips<7, 2, 2>)(layer, stream);
  }
}

const char* declines(const Args& args) {
  const Shape& shape = args.shape;
  if (shape.channels != shape.groups) return "its filters read one channel each";
  const int side = shape.filter.width;
  const bool compiled = shape.filter.height == side && (side == 3 || side == 5 || side == 7) &&
                        (shape.stride == Extent{1, 1} || shape.stride == Extent{2, 2}) &&
                        shape.dilation == Extent{1, 1};
  if (!compiled) return "it is compiled for undilated 3x3, 5x5 and 7x7 filters at stride 1 or 2";
  return shape.output_count() > INT_MAX - kThreads ? "it numbers its outputs in 32 bits" : nullptr;
}

}  // namespace

extern const Rung depthwise_rung{.launch = launch, .declines = declines};

}  // namespace rungs::conv2d::f32
