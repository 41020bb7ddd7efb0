// Decides, for each finished sum, whether the parts carried it. docs/split.md gives the reasoning.
#pragma once

#include "common/wgmma.cuh"
#include "matmul/split/doubts.cuh"

namespace rungs::matmul::split {

// Undoes the scales of sums of FP16 parts, given those of the fragment's own rows and columns.
// Returns a bit for each square that needs the slow path.
template <int Count>
__device__ __forceinline__ unsigned unscale_and_judge(const Work& work, Fragment fragment,
                                                      const LineScale* row_scales,
                                                      const LineScale* column_scales,
                                                      float (&sums)[Count]) {
  static_assert(Count <= 64, "each sum has a bit in one word");
  const LineScale rows[] = {row_scales[Fragment::at({}, 0).row(0)],
                            row_scales[Fragment::at({}, 0).row(2)]};
  SumBits doubtful = 0;
  bool meets_inf = false;
#pragma unroll
  for (int first = 0; first < Count; first += 4) {
    const int4 pair =
        *reinterpret_cast<const int4*>(&column_scales[Fragment::at({}, 0).column(first)]);
    const LineScale columns[] = {{pair.x, pair.y}, {pair.z, pair.w}};
#pragma unroll
    for (int i = first; i < first + 4; ++i) {
      const LineScale row = rows[i / 2 % 2];
      const LineScale column = columns[i % 2];
      const bool passes = outweighs_faint(sums[i], row.faint, column.faint);
      const bool exempt = (row.faint | column.faint) < 0;
      if (!(passes | exempt)) doubtful |= SumBits{1} << i;
      meets_inf |= isnan(sums[i]) & !exempt;
      sums[i] = unscale(sums[i], row.exponent, column.exponent);
    }
  }
  pin_registers(sums);  // or else all the scales would be kept until after the search
  if (!__any_sync(kAllLanes, doubtful != 0)) return 0;
  if (!__any_sync(kAllLanes, meets_inf)) {
    doubtful = Doubts<Count>(work, fragment, row_scales, column_scales, doubtful).settle();
  }
  return squares_with<Count>(doubtful);
}

// Any two scales within this make one float.
constexpr int kWidestExponent = 63;
static_assert(kWidestExponent < kNotFiniteExponent);

// A short cut through unscale_and_judge, for the usual fragment: its smallest sum outweighs its
// largest counts, and its scales are within that. Otherwise it leaves the sums and returns false.
template <int Count>
__device__ __forceinline__ bool unscale_if_plain(const LineScale* row_scales,
                                                 const LineScale* column_scales,
                                                 float (&sums)[Count]) {
  constexpr int kColumns = Count / kSquareSums * kSquareSide;
  static_assert(kColumns % kLanes == 0);
  const LineScale rows[] = {row_scales[Fragment::at({}, 0).row(0)],
                            row_scales[Fragment::at({}, 0).row(2)]};
  int widest = max(abs(rows[0].exponent), abs(rows[1].exponent));
  int column_faint = 0;
#pragma unroll
  for (int first = 0; first < kColumns; first += kLanes) {
    const LineScale column = column_scales[first + lane_index()];
    widest = max(widest, abs(column.exponent));
    column_faint = max(column_faint, column.faint);
  }
  column_faint = __reduce_max_sync(kAllLanes, column_faint);
  float smallest[] = {fabsf(sums[0]), fabsf(sums[2])};
#pragma unroll
  for (int i = 0; i < Count; ++i) smallest[i / 2 % 2] = fminf(smallest[i / 2 % 2], fabsf(sums[i]));
  const bool plain = widest <= kWidestExponent &&
                     outweighs_faint(smallest[0], rows[0].faint, column_faint) &&
                     outweighs_faint(smallest[1], rows[1].faint, column_faint);
  if (!__all_sync(kAllLanes, plain)) return false;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    sums[i] *= power_of_two(rows[i / 2 % 2].exponent +
                            column_scales[Fragment::at({}, 0).column(i)].exponent);
  }
  return true;
}

// The same for one square, with the scales read beforehand. Zeros stand for lines that have none.
struct SquareScales {
  LineScale rows[2];
  LineScale columns[kSquareSums / 2];

  __device__ static SquareScales of(const LineScale* row_scales, const LineScale* column_scales) {
    const Fragment own = Fragment::at({}, 0);
    const auto* const pairs = reinterpret_cast<const int4*>(column_scales + own.column(0));
    const int4 near = pairs[0];
    const int4 far = pairs[Fragment::across(4) / 2];
    return {{row_scales[own.row(0)], row_scales[own.row(2)]},
            {{near.x, near.y}, {near.z, near.w}, {far.x, far.y}, {far.z, far.w}}};
  }

  __device__ __forceinline__ bool unscale_if_plain(float (&sums)[kSquareSums]) const {
    const auto column_of = [&](int i) { return columns[i / 4 * 2 + i % 2]; };
    int widest = 0;
    bool plain = true;
#pragma unroll
    for (int i = 0; i < kSquareSums; ++i) {
      const LineScale row = rows[i / 2 % 2];
      widest = max(widest, max(abs(row.exponent), abs(column_of(i).exponent)));
      plain &= isfinite(sums[i]) & outweighs_faint(sums[i], row.faint, column_of(i).faint);
    }
    if (!__all_sync(kAllLanes, plain && widest <= kWidestExponent)) return false;
#pragma unroll
    for (int i = 0; i < kSquareSums; ++i) {
      sums[i] *= power_of_two(rows[i / 2 % 2].exponent + column_of(i).exponent);
    }
    return true;
  }
};

}  // namespace rungs::matmul::split
