// Moves a tile of an operand to shared memory through registers, four floats at a time.
#pragma once

#include "matmul/f32/edges.cuh"

namespace rungs::matmul::f32 {

// One thread's share of a tile of kRows x kColumns, as the operand stores it. Loading and storing
// are separate steps, so that every load is in flight before the first store waits for one.
template <int kRows, int kColumns, int kThreads>
class StagedQuads {
 public:
  __device__ void load(const Operand& operand, Index first_row, Index first_column) {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      operand.load_quad(quads_[q], first_row + row(q), first_column + column());
    }
  }

  template <int kStride>
  __device__ void store(float (&tile)[kRows][kStride]) const {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) copy_quad(&tile[row(q)][column()], quads_[q]);
  }

  template <int kStride>
  __device__ void store_transposed(float (&tile)[kColumns][kStride]) const {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) tile[column() + i][row(q)] = quads_[q][i];
    }
  }

 private:
  static constexpr int kThreadsAcross = kColumns / kQuad;
  static constexpr int kRowsAtOnce = kThreads / kThreadsAcross;
  static constexpr int kQuads = kRows / kRowsAtOnce;
  static_assert(kQuads * kQuad * kThreads == kRows * kColumns, "the threads share the tile evenly");

  __device__ static int row(int q) { return threadIdx.x / kThreadsAcross + q * kRowsAtOnce; }
  __device__ static int column() { return threadIdx.x % kThreadsAcross * kQuad; }

  alignas(float4) float quads_[kQuads][kQuad];
};

}  // namespace rungs::matmul::f32
