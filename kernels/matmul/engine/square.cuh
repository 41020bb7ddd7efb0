// The form in which unfinished sums travel: a warp's 16 x 16, as they lie in its registers.
//
// A square has two halves, one for each of a thread's rows. A half is a vector for each lane, so a
// warp moves it as 512 contiguous bytes.
#pragma once

#include "matmul/engine/elements.cuh"
#include "matmul/engine/fragment.hpp"
#include "matmul/engine/operands.hpp"
#include "matmul/epilogue.hpp"

namespace rungs::matmul::engine {

constexpr unsigned kAllLanes = 0xFFFFFFFF;
constexpr int kSquareVectors = kSquareSide * kSquareSide / 4;

// In lane l: columns 2 * (l % 4), the next, and the two that are eight further on.
template <int kCount>
__device__ __forceinline__ float4 half_square(const float (&sums)[kCount], int square, int half) {
  const int i = 8 * square + 2 * half;
  return {sums[i], sums[i + 1], sums[i + 4], sums[i + 5]};
}

__device__ inline void operator+=(float4& total, float4 part) {
  total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
}

// Stores the finished squares of a warp's rows, as far as they lie inside the result.
template <class Out>
class Finisher {
 public:
  __device__ Finisher(const Output<Out>& output, float factor, RowPair rows)
      : output_(output),
        factor_(factor),
        rows_{output.at(rows.first, 0), output.at(rows.second, 0)},
        inside_{rows.first < output.rows, rows.second < output.rows},
        by_fours_(output.beta == 0 && !output.transposed && output.group >= 4) {}

  // Lanes trade pairs with a neighbour, so that rows leave in whole sectors.
  __device__ __forceinline__ void finish(int left, const float4 (&halves)[2]) const {
    const bool odd = threadIdx.x % 2;
    const int column = left + threadIdx.x % 2 * 8 + (threadIdx.x & 2) * 2;
    float4 fours[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto [x, y, z, w] = halves[half];
      const float low = __shfl_xor_sync(kAllLanes, odd ? x : z, 1);
      const float high = __shfl_xor_sync(kAllLanes, odd ? y : w, 1);
      fours[half] = odd ? float4{low, high, z, w} : float4{x, y, low, high};
    }
    if (__builtin_expect(by_fours_, true)) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (inside_[half] && column < output_.columns)
          store_four(rows_[half] + column, fours[half]);
      }
      return;
    }
    const Index stride = output_.column_stride();
#pragma unroll 1
    for (int i = 0; i < min(4, output_.columns - column); ++i) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto [x, y, z, w] = fours[half];
        if (inside_[half])
          store_result(rows_[half] + (column + i) * stride, x, factor_, output_.beta);
        fours[half] = {y, z, w, 0};
      }
    }
  }

 private:
  __device__ __forceinline__ void store_four(Out* to, float4 sums) const {
    const float4 four{factor_ * sums.x, factor_ * sums.y, factor_ * sums.z, factor_ * sums.w};
    if constexpr (std::is_same_v<Out, float>) {
      *reinterpret_cast<float4*>(to) = four;
    } else {
      *reinterpret_cast<uint2*>(to) = {pack<Out>(four.x, four.y), pack<Out>(four.z, four.w)};
    }
  }

  const Output<Out>& output_;
  float factor_;
  Out* rows_[2];
  bool inside_[2];
  bool by_fours_;
};

}  // namespace rungs::matmul::engine
