// What the kernels of the INT8 method are given for one panel, and their launchers (sm_90a).
#pragma once

#include "core/fragment.hpp"
#include "core/operands.hpp"
#include "matmul/int8/guard.hpp"
#include "matmul/int8/times.hpp"

namespace rungs::matmul::int8 {

using namespace core;

constexpr int kTileSide = 256;  // of C. A strip is so many lines of an operand.
constexpr int kKTile = 128;
constexpr int kBoxBytes = kTileSide * kKTile;  // a strip's K tile, swizzled as wgmma reads it
constexpr int kMeasuredDepth = 1024;           // of a line, by one block
constexpr int kFlaggedSide = 128;

// What the two products multiply: magnitudes for the guard, and residues for the result.
enum class Bytes { magnitudes, residues };

// An operand, and what is made of it. Lines and depth are padded with zeros.
struct Packed {
  Operand<double> source;
  int strips;
  LineSums* parts;   // [stretch of K][line]
  double* lengths;   // of each line
  float* angles;     // the widest in each strip
  std::byte* boxes;  // [modulus][strip][K tile]

  RUNGS_HOST_DEVICE int padded_lines() const { return strips * kTileSide; }
};

// What the guard has decided about the next product.
struct Verdict {
  int tiles;   // how many are listed
  int planes;  // the number of moduli, or 1 for magnitudes
};

struct Work {
  Packed operands[2];
  int depth;
  int k_tiles;
  Output<double> output;
  TileOrder order;
  Verdict* verdict;
  Corner* listed;
  int* least_sums;      // of magnitudes, in each tile. INT_MAX if it passed without.
  std::byte* residues;  // of the sums: [listed tile][row of squares][modulus], as threads hold them
  int* native_flags;    // for each square of kFlaggedSide, by rows: whether it is left to FP64

  Times times(int sms, const Costs& costs = {}) const {
    return {operands[0].strips + operands[1].strips, k_tiles, sms, costs};
  }

  RUNGS_HOST_DEVICE int& least_sum(Corner at) const {
    return least_sums[at.row / kTileSide * order.across + at.column / kTileSide];
  }

  RUNGS_HOST_DEVICE std::byte* box(int side, int plane, int line, int k_tile) const {
    const Packed& operand = operands[side];
    const Index strip = plane * operand.strips + line / kTileSide;
    return operand.boxes + (strip * k_tiles + k_tile) * kBoxBytes;
  }

  static constexpr int kSquaresAcross = kTileSide / kSquareSide;
  RUNGS_HOST_DEVICE std::byte* residues_of(int tile, int row_of_squares, int modulus) const {
    const Index row = tile * kSquaresAcross + row_of_squares;
    return residues + (row * kMostModuli + modulus) * kSquareSide * kTileSide;
  }
};

// Finds every line's length, and every strip's angle.
void launch_measure(const Work& work, Stream stream);

// Lists the tiles whose magnitudes must be multiplied. After that product, lists those that
// residues can carry, and flags the rest.
void launch_list(Bytes bytes, const Work& work, Stream stream);

// These do nothing if no tile is listed.
void launch_pack(Bytes bytes, const Work& work, Stream stream);
void launch_multiply(Bytes bytes, const Work& work, Stream stream);
void launch_reconstruct(const Work& work, Stream stream);

}  // namespace rungs::matmul::int8
