// Register stencil: a thread holds a patch of cells, so most neighbours are in its own registers.
//
// Before: every cell went through shared memory, 4 bytes at a time and behind a barrier.
// Change: a thread loads the rows of its patch 16 bytes at a time, all before it uses the first.
// Watch:  no shared memory and no barrier; each step moves its bytes about as fast as a copy.
#include "stencil/steps.cuh"

namespace rungs::stencil::f32 {
namespace {

constexpr int kThreads = 128;
constexpr int kPatchRows = 4;
constexpr int kPatchColumns = 4;  // a float4
using BlockTile = Tile<kPatchRows, kThreads * kPatchColumns>;

template <bool kAligned>
__device__ float4 load_four(const Args& step, Index row, Index column) {
  if constexpr (kAligned) {
    if (row < 0 || row >= step.rows) return {};
    return *reinterpret_cast<const float4*>(step.input + row * step.columns + column);
  } else {
    return {cell_or_zero(step, row, column), cell_or_zero(step, row, column + 1),
            cell_or_zero(step, row, column + 2), cell_or_zero(step, row, column + 3)};
  }
}

template <bool kAligned>
__device__ void store_four(const Args& step, Index row, Index column, float4 four) {
  if (row >= step.rows) return;
  const Index first = row * step.columns + column;
  if constexpr (kAligned) {
    reinterpret_cast<float4*>(step.output)[first / kPatchColumns] = four;
  } else {
    step.output[first] = four.x;
    if (column + 1 < step.columns) step.output[first + 1] = four.y;
    if (column + 2 < step.columns) step.output[first + 2] = four.z;
    if (column + 3 < step.columns) step.output[first + 3] = four.w;
  }
}

template <bool kAligned>
__global__ void __launch_bounds__(kThreads) register_patch(Args step) {
  const BlockTile tile(step);
  const Index column = tile.first_column + threadIdx.x * kPatchColumns;
  if (column >= step.columns) return;

  float4 patch[kPatchRows + 2];  // with the row above and the row below
  float west[kPatchRows];
  float east[kPatchRows];
#pragma unroll
  for (int y = 0; y < kPatchRows + 2; ++y) {
    patch[y] = load_four<kAligned>(step, tile.first_row + y - 1, column);
  }
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
    west[y] = cell_or_zero(step, tile.first_row + y, column - 1);
    east[y] = cell_or_zero(step, tile.first_row + y, column + kPatchColumns);
  }

#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
    const float4 north = patch[y];
    const float4 own = patch[y + 1];
    const float4 south = patch[y + 2];
    store_four<kAligned>(step, tile.first_row + y, column,
                         {blend(step.weights, own.x, north.x, south.x, west[y], own.y),
                          blend(step.weights, own.y, north.y, south.y, own.x, own.z),
                          blend(step.weights, own.z, north.z, south.z, own.y, own.w),
                          blend(step.weights, own.w, north.w, south.w, own.z, east[y])});
  }
}

void launch(const Args& args, Stream stream) {
  const bool rows_are_aligned = args.columns % kPatchColumns == 0 &&
                                is_aligned(args.input, sizeof(float4)) &&
                                is_aligned(args.output, sizeof(float4));
  launch_steps(rows_are_aligned ? register_patch<true> : register_patch<false>,
               {BlockTile::blocks(args), dim3(kThreads)}, args, stream);
}

}  // namespace

extern const Rung register_rung{.launch = launch, .workspace_bytes = spare_grid_bytes};

}  // namespace rungs::stencil::f32
