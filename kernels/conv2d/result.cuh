// Where the split rung's sums go.
#pragma once

#include "conv2d/windows.cuh"
#include "core/split_float.cuh"

namespace rungs::conv2d::f32 {

constexpr int kVector = 4;

// The output as a matrix of pixels by filters. It is also the finishing step of cut tiles.
struct Result {
  static constexpr int kBlocksPerSm = 4;
  Im2col layer;
  Divisor group_columns;
  Dilations dilations;
  // For each K tile, and in it for every four columns, whether a weight is Inf or NaN.
  bool* not_finite;

  __device__ Filters filters(int column) const { return {layer, group_columns, column}; }
  RUNGS_HOST_DEVICE core::Tile extent() const {
    return {layer.pixels, group_columns.value() * layer.groups};
  }

  __device__ Windows windows(core::Fragment fragment) const {
    return {layer, dilations, fragment.rows, filters(fragment.left).group};
  }

  // Stores the sums whose bits are set in `wanted`.
  template <int kCount>
  __device__ __forceinline__ void store(const float (&totals)[kCount], core::Fragment fragment,
                                        core::SumBits wanted = ~core::SumBits{}) const {
    const Filters own = filters(fragment.column(0));
#pragma unroll
    for (int half = 0; half <= 2; half += 2) {
      if (fragment.row(half) >= layer.pixels) continue;
      const Pixel pixel = layer.pixel(fragment.row(half));
      const Index start = layer.output_plane(pixel.sample, own.first) + pixel.place;
      char* bytes = reinterpret_cast<char*>(layer.output + start);  // one instruction an address
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if ((i & 2) != half || core::Fragment::across(i) >= own.count) continue;
        if ((wanted >> i & 1) == 0) continue;
        *reinterpret_cast<float*>(bytes + Index{layer.out_area.value()} *
                                              (core::Fragment::across(i) * 4)) = totals[i];
      }
    }
  }

  __device__ bool* not_finite_at(int k_tile, int column) const {
    return not_finite + (Index{k_tile} * extent().columns + column) / kVector;
  }

  __device__ auto start(core::Fragment square) const {
    return [this, square](const float4(&halves)[2]) {
      const auto& [top, bottom] = halves;
      store({top.x, top.y, bottom.x, bottom.y, top.z, top.w, bottom.z, bottom.w}, square);
    };
  }
};

}  // namespace rungs::conv2d::f32
