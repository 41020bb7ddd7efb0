// The threads that share a row: blockDim.x of them, with blockDim.y such teams in a block.
#pragma once

#include <algorithm>
#include <bit>

#include "common/launch.cuh"
#include "rungs/softmax.hpp"

namespace rungs::softmax {

constexpr int kWarpThreads = 32;
constexpr int kMaxTeam = 1024;

// A team is a power of two of lanes within a warp, or a block of whole warps.
inline Grid team_per_row(int rows, Index wanted_threads) {
  constexpr unsigned kSharedBlockThreads = 128;
  const unsigned threads = std::clamp<Index>(wanted_threads, 1, kMaxTeam);
  if (threads > kWarpThreads) return {dim3(rows), dim3(round_up(threads, kWarpThreads))};
  const unsigned lanes = std::bit_ceil(threads);
  const unsigned teams = kSharedBlockThreads / lanes;
  return {dim3(ceil_div(rows, teams)), dim3(lanes, teams)};
}

template <class T>
struct Row {
  const T* input;
  T* output;
  unsigned columns;
};

// Past the last row it is empty, so that its team can still take part in the warp's shuffles.
template <class T>
__device__ Row<T> row_at(const Arguments<T>& args, Index row) {
  if (row >= args.rows) return {args.input, args.output, 0};
  return {args.input + row * args.columns, args.output + row * args.columns,
          unsigned(args.columns)};
}

template <class T>
__device__ Row<T> row_of_team(const Arguments<T>& args) {
  return row_at(args, Index{blockIdx.x} * blockDim.y + threadIdx.y);
}

struct Maximum {
  static constexpr float kNeutral = -INFINITY;
  __device__ static float of(float a, float b) { return fmaxf(a, b); }
};

struct Sum {
  static constexpr float kNeutral = 0;
  __device__ static float of(float a, float b) { return a + b; }
};

// Lanes swap values over ever shorter distances, after which each holds its group's result.
template <class Operation>
__device__ float reduce_lanes(float value, unsigned lanes = kWarpThreads) {
#pragma unroll
  for (unsigned distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    if (distance < lanes)
      value = Operation::of(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
  }
  return value;
}

// Every thread gets the result. A kernel may use each operation once: nothing guards a second use
// of its shared memory.
template <class Operation>
static __device__ float reduce_team(float value) {
  __shared__ float of_warp[kMaxTeam / kWarpThreads];
  value = reduce_lanes<Operation>(value, blockDim.x);
  if (blockDim.x <= kWarpThreads) return value;
  const unsigned lane = threadIdx.x % kWarpThreads;
  if (lane == 0) of_warp[threadIdx.x / kWarpThreads] = value;
  __syncthreads();  // every warp's result is written before it is read
  return reduce_lanes<Operation>(lane < blockDim.x / kWarpThreads ? of_warp[lane]
                                                                  : Operation::kNeutral);
}

}  // namespace rungs::softmax
