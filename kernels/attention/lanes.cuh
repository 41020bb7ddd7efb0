// Small tools for the lanes of a warp.
#pragma once

namespace rungs::attention::f32 {

// These two give their result to each of kLanes lanes, which lie kApart apart.
template <int kLanes, int kApart = 1>
__device__ float largest_of_lanes(float value) {
#pragma unroll
  for (int step = kApart; step < kLanes * kApart; step *= 2)
    value = fmaxf(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

template <int kLanes, int kApart = 1>
__device__ float sum_of_lanes(float value) {
#pragma unroll
  for (int step = kApart; step < kLanes * kApart; step *= 2)
    value += __shfl_xor_sync(~0U, value, step);
  return value;
}

}  // namespace rungs::attention::f32
