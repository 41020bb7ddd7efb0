// Where a stage keeps each value, and how threads copy values to it and read them back.
//
// An operand's panel is a row of squares, each of 16 lines by 16 depths. A square is stored the way
// its operand is, in TMA's 128-byte swizzle, so one kernel serves all four pairs of transposes.
#pragma once

#include "common/hints.cuh"
#include "common/launch.cuh"
#include "core/fragment.hpp"
#include "matmul/native/kernels.hpp"

namespace rungs::matmul::native {

using namespace core;

constexpr int kSquare = kKTile * kKTile;

// In doubles. `along` runs along a stored row.
__device__ constexpr int place_in_square(int across, int along) {
  return across * kKTile + (along ^ across % 8 * 2);
}

// Copies kLines lines of an operand, K tile after K tile, one value at a time, so that any address
// is aligned. Unit has copy_if.
template <class Unit, int kLines, int kThreads>
class Loader {
 public:
  __device__ Loader(const Operand<double>& operand, int depth, const Job& job, int first_line)
      : operand_(operand) {
    const int begin = job.first_k_tile * kKTile;
    const int length = min(Index{job.k_tiles} * kKTile, Index{depth - begin});
#pragma unroll
    for (int i = 0; i < kShare; ++i) {
      const int along = threadIdx.x % kKTile;
      const int across = (threadIdx.x + i * kThreads) / kKTile;
      const int line = operand.k_major() ? across : along;
      const int k = operand.k_major() ? along : across;
      own_[i] = {operand.at(job.batch, Index{first_line} + line, Index{begin} + k),
                 place_in_square(across, along), operand.lines - first_line - line, length - k};
    }
  }

  // The job's last K tile is filled up with zeros. Later ones, and lines past the operand's last,
  // may keep what the stage held: no result depends on them.
  __device__ __forceinline__ void copy_next(double* panel) {
#pragma unroll
    for (Place& own : own_) {
      const double* from = own.depth > 0 ? own.from : operand_.data;  // memcheck looks even so
      const int lines = own.depth > -kKTile ? own.lines : 0;
      const int valid_bytes = own.depth > 0 ? sizeof(double) : 0;
#pragma unroll
      for (int line = 0; line < kLines; line += kKTile, from += kKTile * operand_.line_stride) {
        from = afresh(from);  // or each square's offset would be kept in registers
        Unit::copy_if(line < lines, panel + own.offset + line * kKTile, from, valid_bytes);
      }
      own.depth -= kKTile;
      own.from += kKTile * operand_.depth_stride;
    }
  }

 private:
  static constexpr int kShare = kSquare / kThreads;

  struct Place {
    const double* from;
    int offset;
    int lines;  // that are left from here
    int depth;
  };

  Place own_[kShare];
  const Operand<double>& operand_;
};

// Gives a lane its operands for mma.sync: of every eight lines one, and of its 16 depths four.
//
// Any depth can play any part, so long as A and B agree. These put a half-warp's reads in 16
// different banks, whichever way the square is stored.
class Reader {
 public:
  // `first_line` counts through the stage, in which B's lines follow A's.
  __device__ Reader(const Operand<double>& operand, int first_line) {
    constexpr int kDepths = 0xFC30;  // 0, 3, 12 and 15
    const auto bytes_to = [&](int line, int depth) -> int {
      return sizeof(double) *
             (operand.k_major() ? place_in_square(line, depth) : place_in_square(depth, line));
    };
    first_ = first_line / kKTile * kSquare * sizeof(double) +
             bytes_to(first_line % kKTile + lane_index() / 4, kDepths >> lane_index() % 4 * 4 & 15);
    eight_lines_ = bytes_to(8, 0);
    two_depths_ = bytes_to(0, 2);
    // Or they would be worked out again for each K tile.
    for (int* value : {&first_, &eight_lines_, &two_depths_}) {
      *value = __shfl_sync(kAllLanes, *value, lane_index());
    }
  }

  // Of the lines from 8 * eight on, at the lane's depth number `step`, from 0 to 3.
  __device__ __forceinline__ double at(int stage_bytes, int eight, int step) const {
    const int offset = (stage_bytes + first_) ^ eight % 2 * eight_lines_ ^ step * two_depths_;
    return reinterpret_cast<const double*>(dynamic_shared<char>() + offset)[eight / 2 * kSquare];
  }

 private:
  int first_;
  int eight_lines_;  // the bits of an address that such a move flips
  int two_depths_;
};

}  // namespace rungs::matmul::native
