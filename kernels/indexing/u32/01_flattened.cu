// Flattened ids: every thread of a 3-D grid of 3-D blocks works out who and where it is.
//
// Before: one coordinate said both which thread this was and which element it owned.
// Change: one formula, used three times, gives the block, the thread in it, and the cell it owns.
// Watch:  ids run through a block before the next, while cells run along the whole volume's rows.
#include "common/launch.cuh"
#include "rungs/indexing.hpp"

namespace rungs::indexing::u32 {
namespace {

__device__ unsigned flatten(uint3 place, dim3 extent) {
  return (place.z * extent.y + place.y) * extent.x + place.x;
}

__global__ void flattened(std::uint32_t* ids) {
  const unsigned block_threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned id = flatten(blockIdx, gridDim) * block_threads + flatten(threadIdx, blockDim);

  const uint3 cell{blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                   blockIdx.z * blockDim.z + threadIdx.z};
  const dim3 volume(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  ids[flatten(cell, volume)] = id;
}

void launch(const Args& args, Stream stream) {
  const dim3 blocks(args.grid.x, args.grid.y, args.grid.z);
  const dim3 threads(args.block.x, args.block.y, args.block.z);
  launch_kernel(flattened, {blocks, threads}, stream, args.ids);
}

}  // namespace

extern const Rung flattened_rung{.launch = launch};

}  // namespace rungs::indexing::u32
