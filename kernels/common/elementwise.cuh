// What the kernels that walk a flat array have in common.
#pragma once

#include "common/launch.cuh"

namespace rungs {

constexpr int kVectorFloats = sizeof(float4) / sizeof(float);

__device__ inline Index flat_thread() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

inline Grid thread_per_item(Index items, int block_threads = 256) {
  return {dim3(ceil_div(items, block_threads)), dim3(block_threads)};
}

inline Grid thread_per_vector(Index floats) {
  return thread_per_item(ceil_div(floats, kVectorFloats));
}

template <class... Floats>
const char* declines_unaligned(const Floats*... arrays) {
  return (is_aligned(arrays, sizeof(float4)) && ...) ? nullptr : "needs 16-byte aligned arrays";
}

// One thread's part of output[i] = function(input[i]) in a grid of thread_per_vector(count).
template <class Function>
__device__ void map_vector(const float* input, float* output, Index count, Function function) {
  const Index first = flat_thread() * kVectorFloats;
  if (first + kVectorFloats <= count) {
    const float4 x = *reinterpret_cast<const float4*>(input + first);
    *reinterpret_cast<float4*>(output + first) =
        float4{function(x.x), function(x.y), function(x.z), function(x.w)};
  } else {
#pragma unroll 1
    for (Index i = first; i < count; ++i) output[i] = function(input[i]);
  }
}

}  // namespace rungs
