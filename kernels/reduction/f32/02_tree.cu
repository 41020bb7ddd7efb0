// Tree sum: a block folds its elements in half in shared memory until one is left.
//
// Before: every element was an atomic update of the same address.
// Change: pairs are added in parallel, and only the block's total takes a turn at that address.
// Watch:  atomics fall by kThreads; the barrier after each fold becomes the cost.
#include "common/elementwise.cuh"
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

constexpr int kThreads = 1024;

__global__ void __launch_bounds__(kThreads) tree(Args args) {
  __shared__ float sums[kThreads];
  const Index i = flat_thread();
  sums[threadIdx.x] = i < args.count ? args.input[i] : 0;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();  // the upper half is written before the lower half reads it
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(args.sum, sums[0]);
}

void launch(const Args& args, Stream stream) {
  zero_async(args.sum, sizeof(float), stream);
  launch_kernel(tree, thread_per_item(args.count, kThreads), stream, args);
}

}  // namespace

extern const Rung tree_rung{.launch = launch};

}  // namespace rungs::reduction::f32
