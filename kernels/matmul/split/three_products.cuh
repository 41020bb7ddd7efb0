// The heart of the method: one chunk of K, multiplied part by part on tensor cores (sm_90a).
#pragma once

#include "common/shared_address.cuh"
#include "common/wgmma.cuh"
#include "matmul/split/panel.hpp"

namespace rungs::matmul::split {

constexpr int kChunkSteps = kChunkUnits / 2;  // an instruction takes two units of K

// The parts of a chunk in shared memory, from the first of a panel's groups of lines on.
class PanelParts {
 public:
  __device__ explicit PanelParts(const void* group)
      : first_(make_descriptor(shared_address(group), kMatrixBytes, kGroupBytes, Swizzle::none)) {}

  __device__ Descriptor high(int step) const { return first_ + high_offset(0, 2 * step); }
  __device__ Descriptor low(int step) const { return high(step) + kLowOffset; }

 private:
  Descriptor first_;
};

// The parts of a chunk in registers: each warp holds its 16 lines.
struct HeldParts {
  std::uint32_t highs[kChunkSteps][4];
  std::uint32_t lows[kChunkSteps][4];

  __device__ const auto& high(int step) const { return highs[step]; }
  __device__ const auto& low(int step) const { return lows[step]; }
};

// Adds a warpgroup's 64 lines of A, times a panel of B, to `totals`. It calls `on_read` as soon as
// the operands may be overwritten.
//
// Tensor cores truncate at every addition, an error that grows with the sum. So each chunk starts
// from zero, the small corrections go first, and CUDA cores, which round, keep the total.
template <class In, int Count, class PartsOfA, class OnRead>
__device__ __forceinline__ void add_three_products(float (&totals)[Count], const PartsOfA& a,
                                                   PanelParts b, OnRead on_read) {
  // A narrow tile has the registers to start from zero more often, and so to truncate less.
  constexpr int kSums = Count <= 16 ? 4 : Count <= 32 ? 2 : 1;
  constexpr int kSumSteps = kChunkSteps / kSums;
  float sums[kSums][Count];
  wgmma_fence();
#pragma unroll
  for (int i = 0; i < kChunkSteps; ++i) wgmma_async<In>(sums[0], a.low(i), b.high(i), i > 0);
#pragma unroll
  for (int i = 0; i < kChunkSteps; ++i) wgmma_async<In>(sums[0], a.high(i), b.low(i));
#pragma unroll
  for (int i = 0; i < kChunkSteps; ++i) {
    wgmma_async<In>(sums[i / kSumSteps], a.high(i), b.high(i), i == 0 || i % kSumSteps != 0);
  }
  wgmma_commit();
  wgmma_wait<0>();
#pragma unroll
  for (auto& part : sums) pin_registers(part);
  on_read();
#pragma unroll
  for (int i = 0; i < Count; ++i) {
#pragma unroll
    for (int part = 1; part < kSums; ++part) sums[0][i] += sums[part][i];
    totals[i] += sums[0][i];
  }
}

}  // namespace rungs::matmul::split
