// The arithmetic of a register tile: one term of every sum that a thread holds.
#pragma once

namespace rungs::matmul::f32 {

// Odd rows run backwards, so each multiply-add shares an operand with the one before it. That
// operand comes from the reuse cache, which matters because the register file supplies only two of
// the three in a cycle.
template <int TM, int TN>
__device__ void add_outer_product(float (&sums)[TM][TN], const float (&a)[TM],
                                  const float (&b)[TN]) {
#pragma unroll
  for (int i = 0; i < TM; ++i) {
#pragma unroll
    for (int step = 0; step < TN; ++step) {
      const int j = i % 2 == 0 ? step : TN - 1 - step;
      sums[i][j] += a[i] * b[j];
    }
  }
}

}  // namespace rungs::matmul::f32
