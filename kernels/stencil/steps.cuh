// What every stencil rung shares: one cell's formula, the tiling, and a launch for each step.
#pragma once

#include "common/launch.cuh"
#include "rungs/stencil.hpp"

namespace rungs::stencil::f32 {

__device__ inline float blend(const Weights& weights, float centre, float north, float south,
                              float west, float east) {
  return weights.centre * centre + weights.north * north + weights.south * south +
         weights.west * west + weights.east * east;
}

__device__ inline float cell_or_zero(const Args& step, Index row, Index column) {
  const bool inside = row >= 0 && row < step.rows && column >= 0 && column < step.columns;
  return inside ? step.input[row * step.columns + column] : 0;
}

// A block's share of the cells. The grid is flat, because its y dimension ends at 65,535 blocks.
template <int kRows, int kColumns>
struct Tile {
  Index first_row;
  Index first_column;

  __device__ explicit Tile(const Args& step) {
    const unsigned across = (step.columns - 1) / kColumns + 1;
    first_row = Index{blockIdx.x / across} * kRows;
    first_column = Index{blockIdx.x % across} * kColumns;
  }

  static dim3 blocks(const Args& args) {
    return dim3(ceil_div(args.rows, kRows) * ceil_div(args.columns, kColumns));
  }
};

inline std::size_t spare_grid_bytes(const Args& args) {
  return args.steps > 1 ? sizeof(float) * args.rows * args.columns : 0;
}

// A step needs all of the one before, and the end of a kernel is the barrier that spans blocks.
// Steps write the output and the workspace in turn, so that the last one writes the output.
inline void launch_steps(void (*kernel)(Args), const Grid& grid, const Args& args, Stream stream) {
  Args step = args;
  for (int left = args.steps; left > 0; --left) {
    step.output = left % 2 == 1 ? args.output : static_cast<float*>(args.workspace);
    launch_kernel(kernel, grid, stream, step);
    step.input = step.output;
  }
}

}  // namespace rungs::stencil::f32
