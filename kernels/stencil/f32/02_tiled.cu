// Tiled stencil: a block stages its cells and a one-cell halo in shared memory.
//
// Before: five threads each loaded the same cell, and each tested the grid's edges for it.
// Change: a block loads each cell once, with zeros past the edges, and reads neighbours on chip.
// Watch:  global loads fall from five a cell to little more than one.
#include "stencil/steps.cuh"

namespace rungs::stencil::f32 {
namespace {

constexpr int kTileRows = 8;
constexpr int kTileColumns = 128;  // one thread each
using BlockTile = Tile<kTileRows, kTileColumns>;

__global__ void __launch_bounds__(kTileColumns) tiled(Args step) {
  __shared__ float cells[kTileRows + 2][kTileColumns + 2];
  const BlockTile tile(step);
  const Index column = tile.first_column + threadIdx.x;
  const unsigned x = threadIdx.x + 1;
#pragma unroll
  for (int y = 0; y < kTileRows + 2; ++y) {
    cells[y][x] = cell_or_zero(step, tile.first_row + y - 1, column);
  }
  if (threadIdx.x < 2 * kTileRows) {
    const int halo_y = threadIdx.x / 2 + 1;
    const int halo_x = threadIdx.x % 2 * (kTileColumns + 1);
    cells[halo_y][halo_x] =
        cell_or_zero(step, tile.first_row + halo_y - 1, tile.first_column + halo_x - 1);
  }
  __syncthreads();  // the tile and its halo are written before neighbours are read

#pragma unroll
  for (int y = 1; y <= kTileRows; ++y) {
    const Index row = tile.first_row + y - 1;
    if (row >= step.rows || column >= step.columns) return;
    step.output[row * step.columns + column] =
        blend(step.weights, cells[y][x], cells[y - 1][x], cells[y + 1][x], cells[y][x - 1],
              cells[y][x + 1]);
  }
}

void launch(const Args& args, Stream stream) {
  launch_steps(tiled, {BlockTile::blocks(args), dim3(kTileColumns)}, args, stream);
}

}  // namespace

extern const Rung tiled_rung{.launch = launch, .workspace_bytes = spare_grid_bytes};

}  // namespace rungs::stencil::f32
