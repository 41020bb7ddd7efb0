// My indexing: every thread writes its flattened id in its own cell.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/indexing.hpp"

namespace rungs::indexing::u32 {
namespace {

__global__ void my_kernel(Args args) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  const unsigned cell = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
  args.ids[cell] = block * blockDim.x * blockDim.y * blockDim.z + thread;
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  const dim3 blocks(args.grid.x, args.grid.y, args.grid.z);
  const dim3 threads(args.block.x, args.block.y, args.block.z);
  my_kernel<<<blocks, threads, 0, stream>>>(args);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::indexing::u32
