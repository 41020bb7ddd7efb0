// The heart of the split: one K tile, multiplied part by part on tensor cores (sm_90a).
#pragma once

#include "common/shared_address.cuh"
#include "common/wgmma.cuh"
#include "core/fragment.hpp"

namespace rungs::core {

// The parts of a K tile in shared memory.
template <int kSliceBytes, int kLowOffset>
struct SharedParts {
  Descriptor first;

  __device__ Descriptor high(int slice) const { return first + slice * kSliceBytes; }
  __device__ Descriptor low(int slice) const { return high(slice) + kLowOffset; }
};

// The parts of a K tile in registers: each warp holds its 16 lines.
template <int kDepth>
struct HeldSlices {
  std::uint32_t highs[kDepth][4];
  std::uint32_t lows[kDepth][4];

  __device__ const auto& high(int slice) const { return highs[slice]; }
  __device__ const auto& low(int slice) const { return lows[slice]; }

  __device__ __forceinline__ void set(int i, std::uint32_t high, std::uint32_t low) {
    // The compiler must not put the splitting off until between the tensor cores' instructions.
    asm volatile("" : "+r"(high), "+r"(low));
    highs[i / 4][i % 4] = high;
    lows[i / 4][i % 4] = low;
  }
};
using HeldParts = HeldSlices<kSlices>;

struct Nothing {
  __device__ void operator()() const {}
};

// Starts a warpgroup's 64 lines of `a`, times `b`, and does not wait. The kSets sums add up to it.
// kDepth counts slices. It calls `before_last` ahead of the last product.
//
// Tensor cores truncate at every addition, an error that grows with the sum. So the sums start from
// zero and the small corrections go first. With more sets, they start from zero more often.
template <class In, int kDepth = kSlices, int kSets, int kCount, class Left, class Right,
          class BeforeLast = Nothing>
__device__ __forceinline__ void start_three_products(float (&sums)[kSets][kCount], const Left& a,
                                                     const Right& b, BeforeLast before_last = {}) {
  constexpr int kSetSlices = kDepth / kSets;
  wgmma_fence();
#pragma unroll
  for (int i = 0; i < kDepth; ++i) wgmma_async<In>(sums[0], a.low(i), b.high(i), i > 0);
#pragma unroll
  for (int i = 0; i < kDepth; ++i) wgmma_async<In>(sums[0], a.high(i), b.low(i));
  before_last();
#pragma unroll
  for (int i = 0; i < kDepth; ++i) {
    wgmma_async<In>(sums[i / kSetSlices], a.high(i), b.high(i), i == 0 || i % kSetSlices != 0);
  }
  wgmma_commit();
}

// Adds `weight` times that product to `totals`, on CUDA cores, which round. It calls `on_read` as
// soon as the operands may be overwritten.
template <class In, int kSets = 1, int kCount, class Left, class Right, class OnRead,
          class BeforeLast = Nothing>
__device__ __forceinline__ void add_three_products(float (&totals)[kCount], const Left& a,
                                                   const Right& b, OnRead on_read, float weight = 1,
                                                   BeforeLast before_last = {}) {
  float sums[kSets][kCount];
  start_three_products<In>(sums, a, b, before_last);
  wgmma_wait<0>();
#pragma unroll
  for (auto& set : sums) pin_registers(set);
  on_read();
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
#pragma unroll
    for (int set = 1; set < kSets; ++set) sums[0][i] += sums[set][i];
    totals[i] += sums[0][i] * weight;
  }
}

}  // namespace rungs::core
