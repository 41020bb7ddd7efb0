// Moves a thread's sums between its registers and a matrix in global memory.
//
// sums[i] lies in the second of `rows` if i & 2, at column + 8 * (i / 4) + i % 2.
#pragma once

#include "matmul/engine/elements.cuh"
#include "matmul/engine/fragment.hpp"
#include "matmul/engine/operands.hpp"

namespace rungs::matmul::engine {

// Calls visit(address, i) for each sum inside the matrix.
template <int kCount, bool kFirstRowOnly = false, class Out, class Visit>
__device__ __forceinline__ void for_each_inside(const Output<Out>& matrix, RowPair rows, int column,
                                                Visit&& visit) {
  const int columns_left = matrix.columns - column;
#pragma unroll
  for (int second = 0; second < (kFirstRowOnly ? 1 : 2); ++second) {
    const int row = second ? rows.second : rows.first;
    if (row >= matrix.rows) continue;
    Out* first = matrix.at(row, column);
    const Index stride = matrix.column_stride();
#pragma unroll
    for (int i = 2 * second; i < kCount; i += 4) {
      if (2 * (i & ~3) < columns_left) visit(first, i);
      if (2 * (i & ~3) + 1 < columns_left) visit(first + stride, i + 1);
      first += 8 * stride;
    }
  }
}

// sums = factor * sums + beta * C
template <class Out, int kCount>
__device__ __forceinline__ void scale_and_add_old(float (&sums)[kCount], const Output<Out>& output,
                                                  float factor, RowPair rows, int column) {
  if (factor == 1 && output.beta == 0) return;
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] *= factor;
  if (output.beta == 0) return;
  for_each_inside<kCount>(output, rows, column, [&](const Out* old, int i) {
    sums[i] += output.beta * static_cast<float>(*old);
  });
}

// For FP32 results that TMA cannot store. A transposed one comes with gathered rows, so a thread's
// two rows are neighbours in memory.
template <int kCount>
__device__ __forceinline__ void store_direct(const float (&sums)[kCount],
                                             const Output<float>& output, RowPair rows,
                                             int column) {
  if (output.transposed && output.group >= 2) {
    for_each_inside<kCount, true>(output, rows, column, [&](float* to, int i) {
      *reinterpret_cast<float2*>(to) = {sums[i], sums[i + 2]};
    });
  } else {
    for_each_inside<kCount>(output, rows, column, [&](float* to, int i) { *to = sums[i]; });
  }
}

}  // namespace rungs::matmul::engine
