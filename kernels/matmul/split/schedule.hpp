// Which block multiplies which chunks of K, for which tiles of C.
//
// Blocks take whole tiles in turn while there is one for each of them. The tiles that are left
// would keep only some blocks busy, so their chunks can be laid end to end and dealt out in equal
// shares (stream-K). Partial sums go to the workspace, where a last kernel adds them in order.
#pragma once

#include <algorithm>

#include "matmul/tile_order.hpp"

namespace rungs::matmul::split {

// Of a tile. A cluster of blocks takes a taller tile, and counts as one block here.
constexpr int kBlockRows = 128;

struct TileShape {
  int rows;
  int columns;
};

// One block's work on one tile.
struct Segment {
  int tile;
  int begin;  // in chunks
  int end;

  RUNGS_HOST_DEVICE constexpr bool empty() const { return begin >= end; }
};

struct Schedule {
  TileOrder order;
  TileShape shape;
  int chunks;  // of one tile
  int blocks;
  int whole_tiles;
  int share = 0;  // chunks that a block takes of the shared tiles; at most `span`
  int span = 1;   // the room that a shared tile takes in the deal; at least `chunks`

  RUNGS_HOST_DEVICE constexpr int shared_tiles() const { return order.count() - whole_tiles; }

  // The block's segment number `step`. Past its last one, the segment is empty.
  RUNGS_HOST_DEVICE constexpr Segment segment(int block, int step) const {
    const int tile = block + step * blocks;
    if (tile < whole_tiles) return {tile, 0, chunks};
    // Shared tiles follow only full rounds, and a share reaches into at most two of them.
    const int shared = block * share / span + (tile - whole_tiles) / blocks;
    if (shared >= shared_tiles()) return {0, 0, 0};
    const int begin = block * share - shared * span;
    return {whole_tiles + shared, std::max(begin, 0), std::min(begin + share, chunks)};
  }

  // The blocks that work on a shared tile.
  RUNGS_HOST_DEVICE constexpr int first_block(int tile) const {
    return (tile - whole_tiles) * span / share;
  }
  RUNGS_HOST_DEVICE constexpr int last_block(int tile) const {
    return ((tile - whole_tiles) * span + chunks - 1) / share;
  }

  // Where a block's partial sums for a shared tile start, in floats.
  RUNGS_HOST_DEVICE constexpr int partial_offset(int block, int tile) const {
    return (block + tile - whole_tiles) * shape.rows * shape.columns;
  }
  constexpr std::size_t partial_bytes() const {
    return shared_tiles() == 0 ? 0 : sizeof(float) * partial_offset(blocks, order.count());
  }

  // The chunks that the busiest block multiplies.
  constexpr Index longest_run() const { return ceil_div(whole_tiles, blocks) * chunks + share; }
};

enum class Sharing {
  none,
  aligned,  // each tile is cut at the same places, so blocks find each other's loads in L2
  even,     // every block gets the same share, across the borders of tiles
};

constexpr Schedule make_schedule(Index rows, Index columns, TileShape shape, int chunks,
                                 int multiprocessors, Sharing sharing) {
  constexpr int kBandRows = 2048;
  const TileOrder order{static_cast<int>(ceil_div(rows, shape.rows)),
                        static_cast<int>(ceil_div(columns, shape.columns)), kBandRows / shape.rows};
  const int blocks = multiprocessors / (shape.rows / kBlockRows);
  const int tiles = order.count();
  const int left = tiles % blocks;
  Schedule schedule{order, shape, chunks, std::min(tiles, blocks), tiles};
  if (sharing == Sharing::none || left == 0) return schedule;

  const int share = sharing == Sharing::aligned ? ceil_div(chunks, blocks / left)
                                                : ceil_div(Index{left} * chunks, blocks);
  if (share == chunks) return schedule;
  schedule.whole_tiles = tiles - left;
  schedule.share = share;
  schedule.span = sharing == Sharing::aligned ? round_up(chunks, share) : chunks;
  if (tiles == left) schedule.blocks = schedule.last_block(tiles - 1) + 1;
  return schedule;
}

}  // namespace rungs::matmul::split
