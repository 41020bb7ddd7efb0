// The sum over a block, by shuffles, in an order that never changes.
#pragma once

#include "common/launch.cuh"

namespace rungs::reduction {

constexpr int kWarpLanes = 32;

// Lane 0 gets the sum.
__device__ inline float warp_sum(float value) {
  constexpr unsigned kAllLanes = 0xffffffff;
  for (int half = kWarpLanes / 2; half > 0; half /= 2) {
    value += __shfl_down_sync(kAllLanes, value, half);
  }
  return value;
}

// Thread 0 gets the sum. A barrier must pass before `warp_sums`, in shared memory, is used again.
template <int kWarps>
__device__ float block_sum(float value, float (&warp_sums)[kWarps]) {
  value = warp_sum(value);
  if (threadIdx.x % kWarpLanes == 0) warp_sums[threadIdx.x / kWarpLanes] = value;
  __syncthreads();  // every warp's sum is written before the first warp reads them
  if (threadIdx.x >= kWarpLanes) return 0;
  return warp_sum(threadIdx.x < kWarps ? warp_sums[threadIdx.x] : 0);
}

}  // namespace rungs::reduction
