// Looks at the operands for reasons to pass sums that are too small to outweigh their faint values.
//
// Each look waits for memory while the tensor cores stand idle. So a warp has a budget of such
// trips, in proportion to K, and what is in doubt when that is spent fails.
#pragma once

#include <climits>

#include "matmul/split/slow_path.cuh"

namespace rungs::matmul::split {

// The whole warp makes one for a fragment of kCount sums, given the scales of that one's own lines.
template <int kCount>
class Doubts {
 public:
  __device__ Doubts(const Work& work, Fragment fragment, const LineScale* row_scales,
                    const LineScale* column_scales, SumBits doubtful)
      : work_(work),
        fragment_(fragment),
        row_scales_(row_scales + lane_index() / 4),
        column_scales_(column_scales + lane_index() % 4 * 2),
        doubtful_(doubtful),
        trips_(budget(row_scales - (fragment.rows.first - lane_index() / 4) % kBlockRows,
                      column_scales - fragment.left % kBlockRows)) {}

  // Returns those that remain.
  __device__ __forceinline__ SumBits settle() {
    constexpr int kFew = 4;
    // The first depths are often unlike the rest, as in a Fourier matrix.
    for (int depth = work_.depth / 3, before = INT_MAX; depth < work_.depth; ++depth) {
      const int now = count();
      if (now == 0) return 0;
      if ((now <= kFew && before < INT_MAX) || now == before || trips_ < kFew) break;
      clear_by_term(depth);
      before = now;
    }
    const SumBits exposed = exposed_by_rows();
    doubtful_ &= exposed | exposed_by_columns(doubtful_ & ~exposed);
    if (count() <= trips_) clear_by_search();
    return doubtful_;
  }

 private:
  static constexpr SumBits kFirstRow = 0x3333333333333333;
  static constexpr SumBits kFirstColumn = 5;
  static constexpr int kColumns = kCount / 2;

  // Given the scales of the whole tile.
  __device__ int budget(const LineScale* rows, const LineScale* columns) const {
    constexpr int kLeast = 6;
    const int depth = work_.depth;
    // Where the warp must redo its own failures, those take far longer than any search.
    if (work_.failures.tiles == 0) return kLeast + depth / 4;
    const int usual = kLeast + depth / (kCount > kSquareSums ? 256 : 1024);
    // A tile that only FP64 can redo leaves little time for looking in vain. That time grows with
    // K, and a short K is past saving.
    if (depth < 2048 || depth >= 8192 || suits_tf32(depth, rows, columns)) return usual;
    return min(usual, depth * depth >> 21);
  }

  // The first row's sum in the thread's jth column.
  __device__ static constexpr int sum_of(int j) { return j / 2 * 4 + j % 2; }
  __device__ LineScale row_scale(int i) const { return row_scales_[(i & 2) * 4]; }
  __device__ LineScale column_scale(int i) const { return column_scales_[Fragment::across(i)]; }
  __device__ int count() const { return __reduce_add_sync(kAllLanes, __popcll(doubtful_)); }

  // Lines past an edge are packed as zeros, so every doubtful sum lies inside C. Only the lines of
  // those that are `wanted` are read.
  __device__ float left_at(int i, int depth, SumBits wanted) const {
    const bool needed = (wanted & kFirstRow << (i & 2)) != 0;
    return needed ? __ldg(work_.left.at(fragment_.batch, fragment_.row(i), depth)) : 0;
  }
  __device__ __forceinline__ void read_right(float (&values)[kColumns], int depth,
                                             SumBits wanted) const {
    const float* pair = work_.right.at(fragment_.batch, fragment_.column(0), depth);
#pragma unroll
    for (int j = 0; j < kColumns; j += 2, pair += 8 * work_.right.line_stride) {
      pair = afresh(pair);  // one addition for each address, and none of them kept
      values[j] = wanted & kFirstColumn << sum_of(j) ? __ldg(pair) : 0;
      values[j + 1] =
          wanted & kFirstColumn << sum_of(j + 1) ? __ldg(pair + work_.right.line_stride) : 0;
    }
  }

  // A sum can be small because large terms cancel. FP32 would then err by more than the faint
  // factors do, so one large term clears the sum. This tries one term of all the sums at once.
  __device__ __forceinline__ void clear_by_term(int depth) {
    --trips_;
    float right[kColumns];
    read_right(right, depth, doubtful_);
    const LineScale rows[] = {row_scale(0), row_scale(2)};
    const float left[] = {scale_down(left_at(0, depth, doubtful_), rows[0].exponent),
                          scale_down(left_at(2, depth, doubtful_), rows[1].exponent)};
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      const LineScale column = column_scale(sum_of(j));
      const float factor = scale_down(right[j], column.exponent);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (outweighs_faint(left[half] * factor, rows[half].faint, column.faint)) {
          doubtful_ &= ~(SumBits{1} << (sum_of(j) + 2 * half));
        }
      }
    }
  }

  // Faint values that meet zeros do no harm. That clears the zeros of sparse and triangular
  // products. These two return the sums in which a line's faint values may meet something else.
  __device__ __forceinline__ SumBits exposed_by_rows() {
    SumBits exposed = 0;
#pragma unroll 1
    for (int i = 0; i <= 2; i += 2) {
      const SumBits own = doubtful_ & kFirstRow << i;
      int faint = own == 0 ? 0 : row_scale(i).faint;
      FaintDepths depths{-1};
      if (faint > 0 && faint <= min(FaintDepths::kMost, trips_)) {
        depths = work_.packed_left
                     .faint_depths[work_.packed_left.line(fragment_.batch, fragment_.row(i))];
      }
      if (faint > 0 && depths.least < 0) exposed |= own, faint = 0;
#pragma unroll 1
      for (int n = 0; n < faint; ++n) {
        float right[kColumns];
        read_right(right, depths[n], own);
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          if (right[j] != 0) exposed |= own & kFirstColumn << sum_of(j);
        }
      }
      trips_ -= __reduce_max_sync(kAllLanes, faint);
    }
    return exposed;
  }

  __device__ __forceinline__ SumBits exposed_by_columns(SumBits open) {
    if (!__any_sync(kAllLanes, open != 0)) return 0;
    SumBits exposed = 0;
    SumBits unread = 0;
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      if (column_scale(sum_of(j)).faint > 0) unread |= open & kFirstColumn << sum_of(j);
    }
    for (; trips_ >= 2 && __any_sync(kAllLanes, unread != 0); trips_ -= 2) {
      if (unread == 0) continue;
      const int i = (__ffsll(static_cast<long long>(unread)) - 1) & ~2;
      const SumBits own = unread & kFirstColumn << i;
      unread &= ~own;
      const int faint = column_scale(i).faint;
      const FaintDepths depths =
          work_.packed_right
              .faint_depths[work_.packed_right.line(fragment_.batch, fragment_.column(i))];
      const bool listed = faint <= FaintDepths::kMost && depths.least >= 0;
#pragma unroll
      for (int n = 0; n < 2 * FaintDepths::kMost; ++n) {
        const int row = n % 2 * 2;
        const float partner = left_at(row, depths[n / 2], listed && n / 2 < faint ? own : 0);
        if (!listed || partner != 0) exposed |= own & kFirstRow << row;
      }
    }
    return exposed | unread;
  }

  // The whole warp goes along one sum after another, until the terms so far are large enough, by
  // the root of their squares. Failures seldom come alone, so those that are left fail with one.
  __device__ __forceinline__ void clear_by_search() {
    constexpr int kTermsAtOnce = 8;
    int first = 0;
    float squares = 0;
    for (; trips_ > 0 && first < work_.depth; --trips_) {
      const int lane = __ffs(__ballot_sync(kAllLanes, doubtful_ != 0)) - 1;
      if (lane < 0) return;
      const int i = __ffsll(static_cast<long long>(doubtful_)) - 1;
      const int row = __shfl_sync(kAllLanes, fragment_.row(i), lane);
      const int column = __shfl_sync(kAllLanes, fragment_.column(i), lane);
      const Index left_line = work_.packed_left.line(fragment_.batch, row);
      const Index right_line = work_.packed_right.line(fragment_.batch, column);
      const LineScale a = work_.packed_left.scales[left_line];
      const LineScale b = work_.packed_right.scales[right_line];
      // A few large values may lie anywhere among many faint ones, as in a softmax's gradient.
      const FaintDepths* const own = lane_index() % 2 == 0
                                         ? &work_.packed_left.faint_depths[left_line]
                                         : &work_.packed_right.faint_depths[right_line];
      const int peak = own->peak;
      float left[kTermsAtOnce + 1];
      float right[kTermsAtOnce + 1];
#pragma unroll
      for (int n = 0; n <= kTermsAtOnce; ++n) {
        const int depth =
            n == kTermsAtOnce ? peak : min(first + n * kLanes + lane_index(), work_.depth - 1);
        left[n] = __ldg(work_.left.at(fragment_.batch, row, depth));
        right[n] = __ldg(work_.right.at(fragment_.batch, column, depth));
      }
      const auto square = [&](int n) {
        const float term = scale_down(left[n], a.exponent) * scale_down(right[n], b.exponent);
        return term * term;
      };
#pragma unroll
      for (int n = 0; n < kTermsAtOnce; ++n, first += kLanes) {
        squares += square(n) * static_cast<float>(first + lane_index() < work_.depth);
      }
      const float at_peak = square(kTermsAtOnce);
      float total = squares;
#pragma unroll
      for (int far = 1; far < kLanes; far *= 2) total += __shfl_xor_sync(kAllLanes, total, far);
      const float most = fmaxf(total, at_peak);
      const float size = most == 0 ? 0 : most * rsqrtf(most);
      if (!__any_sync(kAllLanes, outweighs_faint(size, a.faint, b.faint))) continue;
      if (lane_index() == lane) doubtful_ &= doubtful_ - 1;
      first = 0;
      squares = 0;
    }
  }

  const Work& work_;
  Fragment fragment_;
  const LineScale* row_scales_;     // from the thread's first row on
  const LineScale* column_scales_;  // and its first column
  SumBits doubtful_;
  int trips_;
};

}  // namespace rungs::matmul::split
