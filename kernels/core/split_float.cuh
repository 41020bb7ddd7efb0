// An FP32 number as the sum of two narrow parts that tensor cores can multiply, and the tests of
// whether the parts carry it. docs/split.md has the mathematics.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "core/fragment.hpp"

namespace rungs::core {

struct Parts {
  std::uint32_t high;
  std::uint32_t low;
};

// Both formats keep 10 of FP32's 23 fraction bits. This is half of the last place that they keep.
constexpr std::uint32_t kHalfPlace = 1U << 12;

// Orders magnitudes as unsigned integers, with Inf above all numbers and NaN above Inf.
__device__ inline std::uint32_t magnitude_bits(float value) {
  return __float_as_uint(value) & 0x7FFFFFFF;
}

// For exponents from -126 to 127.
__device__ inline float power_of_two(int exponent) {
  return __int_as_float((exponent + 127) << 23);
}

// FP16 parts. FP16's range is narrow, so all the values along one sum share a scale.

// What scale_exponent gives for Inf and NaN, and for the last few numbers before them.
constexpr int kNotFiniteExponent = 113;

// Values divided by 2 to this power fill FP16's range: the largest rounds to [2^15, 2^16).
__device__ inline int scale_exponent(std::uint32_t largest_magnitude_bits) {
  const int rounded = static_cast<int>((largest_magnitude_bits + kHalfPlace) >> 23) - 127;
  return min(max(rounded - 15, -126), kNotFiniteExponent);
}

// Values so small that their scale would be beyond FP32's range are first raised by this exponent.
constexpr int kTinyRaise = 64;
constexpr int kLeastExponent = -126;

// As scale_exponent, but it goes below kLeastExponent, so that subnormals fill the range too.
__device__ inline int wide_scale_exponent(std::uint32_t largest_magnitude_bits) {
  const int exponent = scale_exponent(largest_magnitude_bits);
  const float raised = __uint_as_float(largest_magnitude_bits) * power_of_two(kTinyRaise);
  return exponent > kLeastExponent ? exponent
                                   : scale_exponent(__float_as_uint(raised)) - kTinyRaise;
}

// Divides by 2 to the power of such an exponent.
__device__ inline float scale_down(float value, int exponent) {
  const int half = exponent >> 1;
  return value * power_of_two(-half) * power_of_two(half - exponent);
}

// Splits two scaled values; the first goes in the lower half of each word. Inf and NaN give a low
// part of NaN, and so does every sum that they enter.
__device__ inline Parts split_to_halves(float first, float second) {
  const __half2 high = __floats2half2_rn(first, second);
  const __half2 low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
  return {reinterpret_cast<const std::uint32_t&>(high),
          reinterpret_cast<const std::uint32_t&>(low)};
}

// The parts of a scaled value are within 2^-23 of it, relatively, unless it is faint: then FP16's
// subnormals leave an absolute error of up to 2^-25. Scaling may have flushed it to zero.
__device__ inline bool is_faint(float value, float scaled) {
  return (value != 0) & (fabsf(scaled) < 0.25F);  // a short circuit takes three times the code
}

// Whether a scaled sum, or any one of its terms, is so large that the faint values of its row and
// column cannot matter. Each errs by 2^-25 and meets at most 2^16, so if this holds, each of f
// costs at most 2^-22 of `scaled` / sqrt(f). It never holds for NaN.
__device__ inline bool outweighs_faint(float scaled, int row_faint, int column_faint) {
  return fmaf(scaled, scaled, -0x1p26F * row_faint) >= 0x1p26F * column_faint;
}

// Undoes both operands' scales. Their product may lie outside FP32's range where the result does
// not, so it is applied in halves.
__device__ inline float unscale(float sum, int row_exponent, int column_exponent) {
  const int row_half = row_exponent >> 1;
  const int column_half = column_exponent >> 1;
  return sum * (power_of_two(row_half) * power_of_two(column_half)) *
         (power_of_two(row_exponent - row_half) * power_of_two(column_exponent - column_half));
}

// TF32 parts, which have FP32's range and need no scale. Tensor cores ignore the low part's last
// bits. Values are lifted until a subnormal keeps all of its own. At the top, a value from 2^94 or
// a K tile's sum from 2^86 overflows, and so shows in the result as Inf or NaN.
constexpr float kLift = 0x1p21F;
constexpr float kUnliftProduct = 1 / (kLift * kLift);

// Veltkamp's splitting: adding 2^13 times the value rounds its last 13 bits away.
__device__ inline Parts lift_and_split(float value) {
  constexpr float kShifted = 0x1p13F * kLift;
  const float high = __fmaf_rn(value, -kShifted, __fmul_rn(value, kShifted + kLift));
  return {__float_as_uint(high), __float_as_uint(__fmaf_rn(value, kLift, -high))};
}

// Whether lines of these scale_exponents are sure to stay below both, in a K tile of 32 terms.
__device__ inline bool can_lift(int row_exponent, int column_exponent) {
  return max(row_exponent, column_exponent) + 16 < 94 &&
         row_exponent + column_exponent + 2 * 16 + 5 < 86;
}

// A bit for each of a thread's sums.
using SumBits = std::uint64_t;

// A bit for each square of a warp's fragment in which any lane has one of these sums.
template <int kCount>
__device__ __forceinline__ unsigned squares_with(SumBits sums) {
  unsigned squares = 0;
#pragma unroll
  for (int square = 0; square < kCount / kSquareSums; ++square, sums >>= kSquareSums) {
    if (sums % (1 << kSquareSums) != 0) squares |= 1U << square;
  }
  return __reduce_or_sync(kAllLanes, squares);
}

// A bit for each square of a warp's fragment that TF32 parts have not carried.
template <int kCount>
__device__ __forceinline__ unsigned judge(const float (&sums)[kCount]) {
  unsigned failed = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (!isfinite(sums[i])) failed |= 1U << i / kSquareSums;
  }
  return __reduce_or_sync(kAllLanes, failed);
}

}  // namespace rungs::core
