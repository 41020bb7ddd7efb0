// The slow path: a warp recomputes squares of C from the FP32 inputs, in FP64.
#pragma once

#include <climits>

#include "common/mma_fp64.cuh"
#include "core/epilogue.cuh"
#include "core/split_float.cuh"
#include "matmul/split/kernels.hpp"

namespace rungs::matmul::split {

// A lane's values from a square's 16 lines of one operand, a batch of steps at a time.
class SquareReader {
 public:
  static constexpr int kSteps = 6;
  static constexpr int kBatchDepth = 4 * kSteps;
  struct Batch {
    float values[kSteps][2];
  };

  __device__ SquareReader(const Operand<float>& operand, int batch, int own_line, int first,
                          int terms)
      : step_stride_(4 * operand.depth_stride), left_(terms - lane_index() % 4) {
    // Past an edge the last line is read again, for sums that are not stored.
    for (int half = 0; half < 2; ++half) {
      const int line = min(own_line + 8 * half, operand.lines - 1);
      next_[half] = operand.at(batch, line, first + lane_index() % 4);
    }
  }

  // Past its last term it gives zeros.
  __device__ __forceinline__ Batch read() {
    Batch batch;
#pragma unroll
    for (int i = 0; i < 2 * kSteps; ++i) {
      batch.values[i / 2][i % 2] = i / 2 * 4 < left_ ? __ldg(next_[i % 2]) : 0;
      next_[i % 2] += step_stride_;
    }
    left_ -= kBatchDepth;
    return batch;
  }

 private:
  const float* next_[2];
  Index step_stride_;
  int left_;
};

// Adds so many `terms` of a square's sums, from depth `first` on.
__device__ __forceinline__ void add_terms(double (&exact)[kSquareSums], const Work& work,
                                          Fragment square, int first, int terms) {
  SquareReader a_reader(work.left, square.batch, square.rows.first, first, terms);
  SquareReader b_reader(work.right, square.batch, square.left + lane_index() / 4, first, terms);
  SquareReader::Batch a{};
  SquareReader::Batch b{};
  // Each batch is multiplied while the next is on its way, so the first turn multiplies zeros.
#pragma unroll 1
  for (int turns = ceil_div(terms, SquareReader::kBatchDepth); turns >= 0; --turns) {
    const SquareReader::Batch next_a = a_reader.read();
    const SquareReader::Batch next_b = b_reader.read();
#pragma unroll
    for (int step = 0; step < SquareReader::kSteps; step += 2) {
      const double rows[] = {a.values[step][0], a.values[step][1], a.values[step + 1][0],
                             a.values[step + 1][1]};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        mma_fp64(exact + 4 * half, rows, b.values[step][half], b.values[step + 1][half]);
      }
    }
    a = next_a;
    b = next_b;
  }
}

__device__ __forceinline__ void recompute(const Work& work, Fragment square,
                                          float (&sums)[kSquareSums]) {
  double exact[kSquareSums] = {};
  add_terms(exact, work, square, 0, work.depth);
#pragma unroll
  for (int i = 0; i < kSquareSums; ++i) sums[i] = static_cast<float>(exact[i]);
}

constexpr int kTileSquares = kBlockRows / kSquareSide;  // each way

// Of a tile's lines in one operand. Those of zeros or with a NaN give the same sums in any case.
__device__ inline int largest_exponent(const LineScale* scales) {
  int largest = INT_MIN / 2;
#pragma unroll
  for (int first = 0; first < kBlockRows; first += kLanes) {
    const LineScale scale = scales[first + lane_index()];
    if (scale.faint >= 0) largest = max(largest, scale.exponent);
  }
  return __reduce_max_sync(kAllLanes, largest);
}

// Whether the last kernel can redo a tile with these scales in TF32 parts. The whole warp calls it.
__device__ inline bool suits_tf32(int depth, const LineScale* rows, const LineScale* columns) {
  // In a shorter sum that one term dominates, their error would stand out.
  constexpr int kShortestSum = 256;
  return depth >= kShortestSum && can_lift(largest_exponent(rows), largest_exponent(columns));
}

// Leaves the failed squares of a fragment, which lies in one tile, to the last kernel. Returns
// false if there will be none. The whole warp calls it.
__device__ __forceinline__ bool defer(const Work& work, Fragment fragment, unsigned squares) {
  const Failures& failures = work.failures;
  if (failures.tiles == 0) return false;
  if (lane_index() == 0) {
    const Corner inside{fragment.rows.first % kBlockRows, fragment.left % kBlockRows};
    const Place tile{fragment.batch,
                     {fragment.rows.first - inside.row, fragment.left - inside.column}};
    const int first = inside.row / kSquareSide * kTileSquares + inside.column / kSquareSide;
    if (atomicOr(&work.tally(tile), Tally{squares} << first) == 0) {
      failures.failed[atomicAdd(failures.count, 1)] = tile;
    }
  }
  __syncwarp();
  return true;
}

// Recomputes and stores the squares of a fragment whose bits are set. The whole warp calls it.
__device__ __forceinline__ void recompute_squares(const Work& work, Fragment fragment,
                                                  unsigned squares) {
  for (; squares != 0; squares &= squares - 1) {
    const Fragment square = fragment.from_square(__ffs(squares) - 1);
    float sums[kSquareSums];
    recompute(work, square, sums);
    apply(sums, work.output, work.output.epilogue.alpha, square);
    store(sums, work.output, square);
  }
}

}  // namespace rungs::matmul::split
