// How one operand's part of a stage is cut into the boxes that TMA loads.
//
// A K-major operand is one panel, with a line for each row or column of the tile. The other kind
// is a panel for each line's worth of the tile, with a line for each k. Blocks that share an
// operand each load some lines of every panel, for all of them.
#pragma once

#include "matmul/engine/operands.hpp"

namespace rungs::matmul::engine {

struct Feed {
  int sharers;  // 1, 2 or 4
  int panels;
  int box_width;  // in elements; a narrow box still takes whole lines of shared memory
  int box_lines;
  int stage_bytes;  // as the barrier counts them
  bool k_major;

  RUNGS_HOST_DEVICE constexpr int sharer_bits() const { return sharers / 2; }
};

// TMA is slow to fill in zeros, so boxes stop at the end of a short operand. Whatever the stage
// holds past it reaches only sums outside the result.
template <class In>
constexpr Feed make_feed(const Operand<In>& operand, int tile_extent, int sharers) {
  constexpr int kLine = kLineBytes / sizeof(In);
  const int extent = std::min(tile_extent, operand.extent);
  Feed feed{.sharers = sharers, .panels = 1, .box_width = kLine, .k_major = operand.k_major};
  if (operand.k_major) {
    feed.box_lines = round_up(extent, 8 * sharers) / sharers;
  } else {
    feed.panels = ceil_div(extent, kLine);
    feed.box_width = std::min<Index>(kLine, round_up(extent, 16 / sizeof(In)));
    feed.box_lines = kLine / sharers;
  }
  feed.stage_bytes = sharers * feed.panels * feed.box_lines * feed.box_width * sizeof(In);
  return feed;
}

// The last tile along an operand. If it is ragged, it gets boxes of its own that stop at the end.
// Tiles past it, which only fill up a cluster, load the same again, as zeros would take longer.
struct Edge {
  Feed feed;
  int origin;
  bool ragged;
};

template <class In>
constexpr Edge make_edge(Operand<In> operand, int tile_extent, int sharers) {
  const int origin = (operand.extent - 1) / tile_extent * tile_extent;
  operand.extent -= origin;
  return {make_feed(operand, tile_extent, sharers), origin,
          origin > 0 && operand.extent < tile_extent};
}

}  // namespace rungs::matmul::engine
