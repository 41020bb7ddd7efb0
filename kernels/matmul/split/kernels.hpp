// What the kernels of a split matmul are given, and their launchers. All need sm_90a.
#pragma once

#include "core/fragment.hpp"
#include "core/operands.hpp"

namespace rungs::matmul::split {

using namespace core;

// Of a tile. A cluster of two blocks takes one that is twice as tall.
constexpr int kBlockRows = 128;

// How one line was packed into FP16 parts.
struct LineScale {
  int exponent;
  // How many of its values are faint. Negative if it is all zeros or holds a NaN: its sums are then
  // right whatever it meets.
  int faint;
};

// Where along K a line's faint values lie, if it has so few. Atomics that return nothing build it.
struct alignas(16) FaintDepths {
  static constexpr int kMost = 3;
  int least;  // negative if the list is not whole
  int greatest;
  unsigned sum;
  int peak;  // where its largest value lies, if it is long and has many faint ones

  RUNGS_HOST_DEVICE int operator[](int i) const {
    return i == 0 ? least : i == 1 ? greatest : static_cast<int>(sum - least - greatest);
  }
};

// An operand's panels. Each matrix's lines and depth are padded with zeros to whole tiles.
struct Packed {
  std::byte* panels = nullptr;
  LineScale* scales = nullptr;
  FaintDepths* faint_depths = nullptr;
  Index padded_lines = 0;
  Index batch_lines = 0;  // from one product's first line to the next's

  RUNGS_HOST_DEVICE Index line(int batch, int in_matrix) const {
    return batch * batch_lines + in_matrix;
  }
  RUNGS_HOST_DEVICE const LineScale* scale(int batch, int in_matrix) const {
    return scales + line(batch, in_matrix);
  }
};

// What has failed in a tile of C, kBlockRows each way: a byte for each row of squares, and in it a
// bit for each.
using Tally = unsigned long long;

// Where a long product notes its failed squares, for a last kernel that redoes them on all SMs. A
// short one has no tallies, and cannot afford a launch: the warp that finds a failure redoes it.
struct Failures {
  Tally* tallies = nullptr;
  Place* failed = nullptr;  // the tiles with any failure, in no fixed order
  int* count = nullptr;
  int tiles = 0;
};

// The streamed kernel leaves both operands unpacked.
struct Work : Product<F32> {
  Packed packed_left;
  Packed packed_right;
  float* slots;
  Schedule schedule;
  Failures failures{};

  // That of the tile which holds this element.
  RUNGS_HOST_DEVICE Tally& tally(Place place) const {
    const Index strip = (place.batch * packed_left.padded_lines + place.corner.row) / kBlockRows;
    return failures.tallies[(strip * packed_right.padded_lines + place.corner.column) / kBlockRows];
  }
};

// Fills both operands' panels and scales, and clears the record of failures.
void launch_pack(const Work& work, Stream stream);

// Multiplies FP16 parts that launch_pack has just been asked for. Tiles are 128 or 256 square.
void launch_packed(const Work& work, Stream stream);

// Multiplies TF32 parts that it splits as the operands arrive. Tiles are 16, 32, 64 or 128 wide.
void launch_streamed(const Work& work, Stream stream);

// Redoes all the squares that the tallies hold.
void launch_redo(const Work& work, Stream stream);

}  // namespace rungs::matmul::split
