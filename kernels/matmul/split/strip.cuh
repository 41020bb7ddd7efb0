// A warp's sums: a strip of 16 rows of C, in the layout of the tensor cores' accumulators.
#pragma once

#include "matmul/split/product.hpp"

namespace rungs::matmul::split {

constexpr int kLanes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFF;
constexpr int kStripRows = 16;
// A strip is a row of square patches. Each is stored, or recomputed, as a whole.
constexpr int kPatchColumns = 16;
constexpr int kPatchSums = kStripRows * kPatchColumns / kLanes;

__device__ inline int lane_index() { return threadIdx.x % kLanes; }
// The shuffle lets the compiler keep the index in a uniform register.
__device__ inline int warp_index() { return __shfl_sync(kAllLanes, threadIdx.x / kLanes, 0); }

// The corner of a strip in C, and from it the place of each of this lane's sums.
struct Strip {
  int top;
  int left;

  __device__ int row(int i) const { return top + lane_index() / 4 + i / 2 % 2 * 8; }
  __device__ int column(int i) const { return left + lane_index() % 4 * 2 + i / 4 * 8 + i % 2; }
  __device__ Strip from_patch(int patch) const { return {top, left + patch * kPatchColumns}; }
  __device__ bool is_inside(const Product& product, int i) const {
    return row(i) < product.a.lines && column(i) < product.b.lines;
  }
};

// Writes alpha * sums + beta * C, except in the patches whose bits are set in `skipped`.
template <int Count>
__device__ __forceinline__ void store_strip(const Product& product, Strip strip,
                                            float (&sums)[Count], unsigned skipped) {
  float* const corner = product.c_at(strip.row(0), strip.column(0));
  const auto across = [](int i) { return i / 4 * 8 + i % 2; };
  const auto place = [&](int i, Index column_stride) {
    return corner + i / 2 % 2 * 8 * product.row_stride + across(i) * column_stride;
  };
  const auto room_in_row = [&](int i) {
    return strip.row(i) < product.a.lines ? product.b.lines - strip.column(0) : 0;
  };
  const int room[] = {room_in_row(0), room_in_row(2)};
  const auto is_inside = [&](int i) { return across(i) < room[i / 2 % 2]; };
  if (product.alpha != 1) {
#pragma unroll
    for (float& sum : sums) sum *= product.alpha;
  }
  if (product.beta != 0) {
    // All loads come before the first store, which they could not otherwise overtake.
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (is_inside(i)) sums[i] += product.beta * *place(i, product.column_stride);
    }
  }
  const bool in_pairs = product.column_stride == 1 && product.row_stride % 2 == 0 &&
                        is_aligned(product.c, sizeof(float2));
  if (in_pairs && skipped == 0 && is_inside(Count - 1)) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      *reinterpret_cast<float2*>(place(i, 1)) = {sums[i], sums[i + 1]};
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (is_inside(i) && (skipped >> i / kPatchSums & 1) == 0) {
      *place(i, product.column_stride) = sums[i];
    }
  }
}

// Partial sums lie in the workspace as the lanes hold them: by strip, then by group of four sums.
// This is the index of this lane's first float4 in a tile that is `tile_columns` wide.
__device__ inline int partial_index(int strip_in_tile, int patch, int tile_columns) {
  return (strip_in_tile * tile_columns + patch * kPatchColumns) * kStripRows / 4 + lane_index();
}

template <int Count>
__device__ __forceinline__ void store_partial(float4* first, const float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; i += 4) {
    first[i / 4 * kLanes] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  }
}

}  // namespace rungs::matmul::split
