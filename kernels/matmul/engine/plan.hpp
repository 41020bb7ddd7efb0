// The choices that `auto` makes for one product, and the shared memory that they cost on Hopper.
#pragma once

#include <algorithm>
#include <span>

#include "common/arithmetic.hpp"

namespace rungs::matmul::engine {

// A step along K is one 128-byte line of each operand, whatever the type.
constexpr int kLineBytes = 128;

// How an operand lies in memory, once it has been repacked if it must be.
struct Side {
  bool k_major = true;
  double straddling = 0;  // the share of its lines that touch two lines of the cache

  constexpr bool operator==(const Side&) const = default;
};

// The product as the kernel sees it: rows x columns sums of `depth` terms.
struct Shape {
  int rows;
  int columns;
  int depth;
  int in_bytes;  // of one element
  int out_bytes;
  Side left{};
  Side right{};

  constexpr int steps() const { return ceil_div(depth, kLineBytes / in_bytes); }
  constexpr bool is_long_and_thin() const {
    return std::min(rows, columns) <= 256 && steps() >= 32;
  }
  constexpr bool operator==(const Shape&) const = default;
};

struct Tile {
  int rows;  // 64 for each warpgroup that multiplies
  int columns;

  constexpr int stage_bytes() const { return (rows + round_up(columns, 64)) * kLineBytes; }
  // Two blocks of a small tile fit in one multiprocessor's registers.
  constexpr int most_blocks_per_sm() const { return rows + columns <= 192 ? 2 : 1; }
  // Two warpgroups have the registers to keep 16-bit results while they start on the next tile. A
  // small tile's stores hide behind the multiprocessor's other block instead.
  constexpr bool defers_stores(int in_bytes) const {
    return in_bytes == 2 && rows == 128 && most_blocks_per_sm() == 1;
  }
  constexpr bool ends_in_halves(int in_bytes) const {
    return defers_stores(in_bytes) && columns == 256;
  }
  // A wider tile's sums would leave shared memory no room for the stages.
  constexpr bool can_merge_in_cluster() const { return columns <= 128; }
  constexpr bool operator==(const Tile&) const = default;
};

inline constexpr Tile kTiles[] = {{128, 256}, {128, 192}, {128, 128}, {128, 64},
                                  {64, 128},  {64, 64},   {128, 224}, {128, 160},
                                  {128, 96},  {192, 192}, {192, 64},  {64, 96}};
constexpr std::size_t kTilesOfEveryType = 6;

// Each tile takes time to compile, so only the 16-bit types have them all.
constexpr std::span<const Tile> tiles_for(int in_bytes) {
  return std::span(kTiles).first(in_bytes == 2 ? std::size(kTiles) : kTilesOfEveryType);
}

// The only tile of the kernel for other cards.
inline constexpr Tile kPortableTile{128, 128};

// Where the parts of a tile that was split along K are added up.
enum class Merge { workspace, cluster };

struct Plan {
  Tile tile;
  // Blocks of a cluster take neighbouring tiles, and load what they have in common once.
  int cluster_rows = 1;
  int cluster_columns = 1;
  // Merge::cluster splits every tile. Merge::workspace splits those of the last, partial wave.
  int splits = 1;
  Merge merge = Merge::workspace;
  int blocks_per_sm = 1;

  // A part has at least one step.
  constexpr int splits_of(const Shape& shape) const { return std::min(splits, shape.steps()); }
  constexpr int sharing_blocks() const { return cluster_rows * cluster_columns; }
  // The tiles of the blocks that share loads.
  constexpr Tile area() const { return {tile.rows * cluster_rows, tile.columns * cluster_columns}; }
};

constexpr int kBytesPerSm = 228 * 1024;
constexpr int kBytesKeptByTheSystem = 1024;  // for each block

// Shared memory holds the barriers, the stages and the scratch, in that order.
constexpr int kBarrierBytes = 1024;  // the swizzle needs stages aligned to this
constexpr int kMostStages = 13;
constexpr int kMostClusterBlocks = 8;

// Unfinished sums travel in squares of this many rows and columns.
constexpr int kSquareSide = 16;

// A warp stores its results in patches of 16 rows of one line each.
constexpr int kPatchRows = 16;
constexpr int kPatchBytes = kPatchRows * kLineBytes;

// E4M3 has no registers to spare for patches that wait, so it has room for all of them.
constexpr int patch_buffers(Tile tile, int in_bytes) {
  return in_bytes == 1 ? tile.columns / 64
                       : std::min<int>(2, ceil_div(tile.columns * in_bytes, kLineBytes));
}

// What the epilogue needs beside the stages.
constexpr int scratch_bytes(const Shape& shape, const Plan& plan) {
  if (const int splits = plan.splits_of(shape); plan.merge == Merge::cluster && splits > 1) {
    constexpr int kSquare = kSquareSide * kSquareSide;
    return round_up(plan.tile.rows * plan.tile.columns, splits * kSquare) * sizeof(float);
  }
  return plan.tile.rows / kPatchRows * patch_buffers(plan.tile, shape.in_bytes) * kPatchBytes;
}

// How many stages fit. A plan needs two.
constexpr int stages_that_fit(const Shape& shape, const Plan& plan) {
  const int room = kBytesPerSm / plan.blocks_per_sm - kBytesKeptByTheSystem - kBarrierBytes -
                   scratch_bytes(shape, plan);
  return std::min(room / plan.tile.stage_bytes(), kMostStages);
}

}  // namespace rungs::matmul::engine
