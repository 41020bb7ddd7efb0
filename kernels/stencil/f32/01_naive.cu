// Naive stencil: one thread reads a cell and its four neighbours from global memory.
//
// Before: each thread needed only its own element.
// Change: neighbours are shared, so a step writes a second grid and the next step reads that.
// Watch:  every cell is loaded five times. The caches absorb most of it, but not the instructions.
#include "stencil/steps.cuh"

namespace rungs::stencil::f32 {
namespace {

constexpr int kTileRows = 8;
constexpr int kTileColumns = 32;
using BlockTile = Tile<kTileRows, kTileColumns>;

__global__ void naive(Args step) {
  const BlockTile tile(step);
  const Index row = tile.first_row + threadIdx.y;
  const Index column = tile.first_column + threadIdx.x;
  if (row >= step.rows || column >= step.columns) return;
  step.output[row * step.columns + column] =
      blend(step.weights, cell_or_zero(step, row, column), cell_or_zero(step, row - 1, column),
            cell_or_zero(step, row + 1, column), cell_or_zero(step, row, column - 1),
            cell_or_zero(step, row, column + 1));
}

void launch(const Args& args, Stream stream) {
  launch_steps(naive, {BlockTile::blocks(args), dim3(kTileColumns, kTileRows)}, args, stream);
}

}  // namespace

extern const Rung naive_rung{.launch = launch, .workspace_bytes = spare_grid_bytes};

}  // namespace rungs::stencil::f32
