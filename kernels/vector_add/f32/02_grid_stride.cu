// Grid-stride vector add: a grid sized for the card loops over an array of any length.
//
// Before: the grid grew with the array, and every thread ended after one addition.
// Change: each thread steps by the size of the grid, so neighbours still touch neighbours.
// Watch:  far fewer blocks start, but no more bytes are in flight, so it buys freedom, not speed.
#include <algorithm>

#include "common/elementwise.cuh"
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerMultiprocessor = 32;

__global__ void grid_stride(Args args) {
  const Index stride = Index{gridDim.x} * kThreads;
  for (Index i = flat_thread(); i < args.count; i += stride) args.output[i] = args.a[i] + args.b[i];
}

void launch(const Args& args, Stream stream) {
  const Index blocks = std::min<Index>(ceil_div(args.count, kThreads),
                                       current_gpu().multiprocessors * kBlocksPerMultiprocessor);
  launch_kernel(grid_stride, {dim3(blocks), dim3(kThreads)}, stream, args);
}

}  // namespace

extern const Rung grid_stride_rung{.launch = launch};

}  // namespace rungs::vector_add::f32
