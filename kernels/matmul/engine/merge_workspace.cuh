// Adds up the parts that split jobs left in the workspace, always in the same order.
#pragma once

#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "matmul/engine/schedule.hpp"
#include "matmul/engine/square.cuh"

namespace rungs::matmul::engine {

constexpr int kMergeWarps = 8;

// A part is an area's squares, row by row. Only what lies inside the result need be written.
// `square` is the corner of one, counted from the area's.
RUNGS_HOST_DEVICE constexpr Index square_offset(Tile area, int part, Corner square) {
  return ((Index{part} * area.rows + square.row) * area.columns + square.column * kSquareSide) / 4;
}

constexpr std::size_t parts_bytes(const Schedule& schedule) {
  return square_offset(schedule.area, schedule.jobs - schedule.whole_areas, {}) * sizeof(float4);
}

// A warp writes its row of squares, the first of which starts at column `left` of the result.
template <class Out, int kCount>
__device__ __forceinline__ void store_part(const float (&sums)[kCount], float4* squares,
                                           const Output<Out>& output, RowPair rows, int left) {
  squares += threadIdx.x % 32;
#pragma unroll
  for (int square = 0; square < kCount / 8; ++square, squares += kSquareVectors) {
    if (square * kSquareSide >= output.columns - left) break;
    if (rows.first < output.rows) squares[0] = half_square(sums, square, 0);
    if (rows.second < output.rows) squares[32] = half_square(sums, square, 1);
  }
}

template <class Out>
struct Merging {
  const float4* parts;
  Schedule schedule;
  Output<Out> output;
  bool gathered;  // the parts have gathered_rows
  Divisor squares_across;
};

// kWays warps share a square, and each adds every kWays-th part of it.
template <class Out, bool kOverlaps, int kWays>
static __global__ void __launch_bounds__(32 * kMergeWarps)
    auto_merge(const __grid_constant__ Merging<Out> m) {
  constexpr int kBatch = 4;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int index = (blockIdx.x * kMergeWarps + warp) / kWays;
  const Corner square{index / m.squares_across * kSquareSide,
                      index % m.squares_across * kSquareSide};
  const Corner corner = m.schedule.corner(m.schedule.whole_areas + blockIdx.y);
  const int thread = square.row % 64 * 2 + lane;
  const RowPair rows = (m.gathered ? gathered_rows(thread) : natural_rows(thread)) +
                       (corner.row + square.row / 64 * 64);
  const int left = corner.column + square.column;
  if (square.row >= m.schedule.area.rows || left >= m.output.columns) return;
  const bool inside[] = {rows.first < m.output.rows, rows.second < m.output.rows};
  const Finisher<Out> finisher(m.output, m.output.factor(), rows);
  const int splits = m.schedule.splits.value();
  const float4* first = m.parts + square_offset(m.schedule.area, blockIdx.y, square) + lane;
  const Index stride = square_offset(m.schedule.area, m.schedule.split_areas(), {});

  if constexpr (kOverlaps) wait_for_previous_grid();
  float4 totals[2] = {};
#pragma unroll 1
  for (int start = warp % kWays; start < splits; start += kBatch * kWays) {
    float4 batch[2 * kBatch];  // all in flight before the first is added
#pragma unroll
    for (int i = 0; i < 2 * kBatch; ++i) {
      const int part = start + i / 2 * kWays;
      batch[i] = part < splits && inside[i % 2] ? first[part * stride + i % 2 * 32] : float4{};
    }
#pragma unroll
    for (int i = 0; i < 2 * kBatch; ++i) totals[i % 2] += batch[i];
  }

  if constexpr (kWays > 1) {
    static_assert(kWays == kMergeWarps);
    __shared__ float4 subtotals[kWays][2][32];
    for (int half = 0; half < 2; ++half) subtotals[warp][half][lane] = totals[half];
    __syncthreads();  // every warp's subtotal is there
    if (warp > 0) return;
#pragma unroll
    for (int i = 2; i < 2 * kWays; ++i) totals[i % 2] += subtotals[i / 2][i % 2][lane];
  }
  finisher.finish(left, totals);
}

// kOverlaps needs sm_90.
template <bool kOverlaps, class Out>
void launch_merge(const float4* parts, const Schedule& schedule, const Output<Out>& output,
                  bool gathered, Stream stream) {
  if (schedule.split_areas() == 0) return;
  const int down = round_up(std::min(schedule.area.rows, output.rows), 32) / kSquareSide;
  const int across = ceil_div(std::min(schedule.area.columns, output.columns), kSquareSide);
  const bool many_parts = schedule.splits.value() > kMergeWarps;
  const dim3 blocks(ceil_div(down * across, many_parts ? 1 : kMergeWarps), schedule.split_areas());
  launch_kernel(
      many_parts ? auto_merge<Out, kOverlaps, kMergeWarps> : auto_merge<Out, kOverlaps, 1>,
      Grid{.blocks = blocks, .threads = 32 * kMergeWarps, .overlaps_previous = kOverlaps}, stream,
      Merging<Out>{parts, schedule, output, gathered, Divisor(across)});
}

}  // namespace rungs::matmul::engine
