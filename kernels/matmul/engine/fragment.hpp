// Which rows of a warpgroup's 64 a thread's sums belong to.
#pragma once

#include "common/swizzle.hpp"
#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

// A thread has two rows, and in each of them two neighbouring columns out of every eight.
struct RowPair {
  int first;
  int second;

  RUNGS_HOST_DEVICE constexpr RowPair operator+(int top) const {
    return {top + first, top + second};
  }
};

// As wgmma has them when it reads the left operand itself.
RUNGS_HOST_DEVICE constexpr RowPair natural_rows(int thread) {
  const int first = thread / 32 * 16 + thread % 32 / 4;
  return {first, first + 8};
}

// When threads load the left operand, any row can play any part. Here a thread's rows are
// neighbours, so that one 8-byte load fetches both, and the loads of a half-warp meet in no bank.
RUNGS_HOST_DEVICE constexpr RowPair gathered_rows(int thread) {
  const int warp = thread / 32;
  const int quad = thread % 32 / 4;
  const int chunk = (quad & 2) * 2 + quad / 4 + warp % 2 * 2;
  const int first = warp / 2 * 32 + chunk * 4 + quad % 2 * 2;
  return {first, first + 1};
}

// Either way, a warp has two runs of eight rows. These are the first of each.
constexpr int kRunRows = 8;
RUNGS_HOST_DEVICE constexpr RowPair runs_of(int warp, bool gathered) {
  const int first = gathered ? gathered_rows(32 * warp).first : natural_rows(32 * warp).first;
  return {first, first + (gathered ? 2 : 1) * kRunRows};
}

// Where a stage keeps element (row, k) of an FP32 operand that is not K-major: in panels of 32
// rows, with a swizzled line for each k.
RUNGS_HOST_DEVICE constexpr unsigned gathered_offset(int row, int k) {
  return swizzled((row / 32 * 32 + k) * kLineBytes + row % 32 * 4);
}

}  // namespace rungs::matmul::engine
