// The order in which blocks visit the tiles of C, chosen so that L2 serves most of their loads.
#pragma once

#include "common/arithmetic.hpp"

namespace rungs::matmul {

struct TilePlace {
  int down;
  int across;
};

// Cuts C into bands of `band` rows of tiles and walks each band column by column. Tiles that run
// together then form a near square, which needs the fewest rows of A and columns of B.
struct TileOrder {
  int tiles_down;
  int tiles_across;
  int band;

  RUNGS_HOST_DEVICE constexpr int count() const { return tiles_down * tiles_across; }

  RUNGS_HOST_DEVICE constexpr TilePlace operator[](int index) const {
    const int band_index = index / tiles_across / band;
    const int top = band_index * band;
    const int height = tiles_down - top < band ? tiles_down - top : band;
    const int within = index - top * tiles_across;
    const int across = within / height;
    // Every other band runs backwards, and so starts on the columns that are still in L2.
    return {top + within % height, band_index % 2 == 0 ? across : tiles_across - 1 - across};
  }
};

}  // namespace rungs::matmul
