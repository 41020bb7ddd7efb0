// How the Hopper rungs show their operands to TMA, and their tiles to wgmma.
#pragma once

#include "common/tensor_map.cuh"
#include "common/tma.cuh"
#include "common/wgmma_descriptor.hpp"
#include "matmul/bf16/tiles.cuh"
#include "matmul/layout.hpp"

namespace rungs::matmul::bf16 {

inline const char* declines_unaligned_operands(const Args& args) {
  if (const char* reason = declines_transposes(args)) return reason;
  return tma_can_address(args.a, args.lda) && tma_can_address(args.b, args.ldb)
             ? nullptr
             : "TMA needs every row of A and B to start on a 16-byte boundary; auto does not";
}

// A box is one panel of a tile.
struct OperandMaps {
  OperandMaps(const Args& args, int tile_rows, int tile_depth)
      : a(make_tensor_map(args.a, {args.m, args.k}, args.lda, {tile_rows, kPanelColumns})),
        b(make_tensor_map(args.b, {args.k, args.n}, args.ldb, {tile_depth, kPanelColumns})) {}

  CUtensorMap a;
  CUtensorMap b;
};

template <int Rows, int Columns>
__device__ void tma_load_tile(SwizzledTile<Rows, Columns>& tile, const CUtensorMap& map, int top,
                              int left, Mbarrier& landed) {
#pragma unroll
  for (int column = 0; column < Columns; column += kPanelColumns) {
    tma_load(tile.at(0, column), map, top, left + column, landed);
  }
}

// The 64 x 16 piece of A's tile at (row, depth). Its rows run along K.
template <int Rows>
__device__ Descriptor describe_a(const SwizzledTile<Rows, kPanelColumns>& tile, int row,
                                 int depth) {
  return k_major_descriptor(shared_address(&tile)) +
         (row * kPanelRowBytes + depth * sizeof(Element));
}

// The 16 rows of B's tile from `depth` on. They run along N, through all the panels.
template <int Rows, int Columns>
__device__ Descriptor describe_b(const SwizzledTile<Rows, Columns>& tile, int depth) {
  return mn_major_descriptor(shared_address(&tile), Rows * kPanelRowBytes) + depth * kPanelRowBytes;
}

}  // namespace rungs::matmul::bf16
