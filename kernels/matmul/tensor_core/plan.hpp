// The choices that `auto` makes for one product, and the shared memory that they cost on Hopper.
#pragma once

#include <span>

#include "core/fragment.hpp"
#include "core/operands.hpp"

namespace rungs::matmul::tensor_core {

using namespace core;

// A K tile is 128 bytes of each row of A and column of B, whatever the type. A step multiplies one.
constexpr int kKTileBytes = 128;

// How an operand lies in memory, once it has been repacked if it must be.
struct Side {
  bool k_major = true;
  double straddling = 0;  // the share of its requests that touch two cache lines
};

// The product as the planner sees it: rows x columns sums of `depth` terms.
struct Shape {
  int rows;
  int columns;
  int depth;
  int in_bytes;  // of one element
  int out_bytes;
  Side left{};
  Side right{};
  int batch = 1;
  std::size_t copy_bytes = 0;  // of the operands that must be repacked

  constexpr int k_tiles() const { return ceil_div(depth, kKTileBytes / in_bytes); }
  constexpr Index count(Tile tile) const {
    return batch * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns);
  }
  constexpr bool is_long_and_thin() const {
    return std::min(rows, columns) <= 256 && k_tiles() >= 32;
  }
};

struct BlockTile {
  int rows;  // 64 for each warpgroup that multiplies
  int columns;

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
  // Where a block has only one job, its results can leave through stages that it no longer needs,
  // and the scratch makes room for one more stage. A small tile has stages enough.
  constexpr bool can_store_through_stages(int in_bytes) const {
    return most_blocks_per_sm() == 1 && !ends_in_halves(in_bytes);
  }
  // A row that is shifted to whole sectors needs a full box and a short last one.
  constexpr bool can_shift_rows() const { return columns > 64; }
  // A wider tile's sums would leave shared memory no room for the stages.
  constexpr bool can_merge_in_cluster() const { return columns <= 128; }
  constexpr bool operator==(const BlockTile&) const = default;
};

inline constexpr BlockTile kTiles[] = {{128, 256}, {128, 192}, {128, 128}, {128, 64},  {64, 128},
                                       {64, 64},   {128, 224}, {128, 160}, {128, 96},  {192, 192},
                                       {192, 64},  {64, 96},   {192, 128}, {192, 144}, {128, 176},
                                       {128, 112}, {128, 80},  {64, 192}};
constexpr std::size_t kTilesOfEveryType = 6;

// Each tile takes time to compile, so only the 16-bit types have them all.
constexpr std::span<const BlockTile> tiles_for(int in_bytes) {
  return std::span(kTiles).first(in_bytes == 2 ? std::size(kTiles) : kTilesOfEveryType);
}

// The only tile of the kernel for other cards.
inline constexpr BlockTile kPortableTile{128, 128};

// In place of a number of splits: as many as fill the last wave, or half of it. The parts then go
// through the workspace.
constexpr int kFill = 0;
constexpr int kHalfFill = -1;

struct Plan {
  BlockTile tile;
  // Blocks of a cluster take neighbouring tiles, and multicast what they have in common.
  int cluster_rows = 1;
  int cluster_columns = 1;
  // Or, from 2 up, a cluster of this many blocks splits each tile along K and adds it up.
  int splits = 1;
  int blocks_per_sm = 1;
  bool portable = false;

  // A part has at least one K tile.
  constexpr int merging_blocks(const Shape& shape) const {
    return std::clamp(splits, 1, shape.k_tiles());
  }
  constexpr int multicast_blocks() const { return cluster_rows * cluster_columns; }
  // A worker's tile: those of the blocks that multicast.
  constexpr Tile area() const { return {tile.rows * cluster_rows, tile.columns * cluster_columns}; }
};

constexpr int kBytesPerSm = 228 * 1024;
constexpr int kBytesKeptByTheSystem = 1024;  // for each block

// Shared memory holds the barriers, the stages and the scratch, in that order.
constexpr int kBarrierBytes = 1024;  // the swizzle needs stages aligned to this
constexpr int kMostStages = 13;
constexpr int kMostClusterBlocks = 8;

// A warp stores its results in boxes of 16 rows of one cache line each.
constexpr int kBoxRows = 16;
constexpr int kBoxBytes = kBoxRows * kCacheLineBytes;

// E4M3 has no registers to spare for boxes that wait, so it has room for all of them.
constexpr int box_buffers(BlockTile tile, int in_bytes) {
  return in_bytes == 1 ? tile.columns / 64
                       : std::min<int>(2, ceil_div(tile.columns * in_bytes, kCacheLineBytes));
}

// What the epilogue needs beside the stages.
constexpr int scratch_bytes(const Shape& shape, const Plan& plan) {
  if (const int blocks = plan.merging_blocks(shape); blocks > 1) {
    constexpr int kSquare = kSquareSide * kSquareSide;
    return round_up(plan.tile.rows * plan.tile.columns, blocks * kSquare) * sizeof(float);
  }
  return plan.tile.rows / kBoxRows * box_buffers(plan.tile, shape.in_bytes) * kBoxBytes;
}

// A K-major right operand comes in groups of eight columns from each block that multicasts it, and
// the other kind in panels of 64.
constexpr int stage_bytes(const Shape& shape, const Plan& plan) {
  const int group = shape.right.k_major ? 8 * plan.cluster_rows : 64;
  return (plan.tile.rows + round_up(plan.tile.columns, group)) * kKTileBytes;
}

// How many stages fit. A plan needs two.
constexpr int stages_that_fit(const Shape& shape, const Plan& plan, bool beside_scratch = true) {
  const int room = kBytesPerSm / plan.blocks_per_sm - kBytesKeptByTheSystem - kBarrierBytes -
                   (beside_scratch ? scratch_bytes(shape, plan) : 0);
  return std::min(room / stage_bytes(shape, plan), kMostStages);
}

}  // namespace rungs::matmul::tensor_core
