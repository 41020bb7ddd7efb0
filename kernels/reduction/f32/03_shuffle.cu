// Shuffle sum: the lanes of a warp fold their values from register to register.
//
// Before: every fold went through shared memory and stopped the whole block.
// Change: block_sum() folds each warp by shuffles, and then the warps' sums the same way.
// Watch:  one barrier is left of ten. Each thread still loads only 4 bytes in its life.
#include "common/elementwise.cuh"
#include "reduction/block_sum.cuh"
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

constexpr int kThreads = 1024;

__global__ void __launch_bounds__(kThreads) shuffle(Args args) {
  __shared__ float warp_sums[kThreads / kWarpLanes];
  const Index i = flat_thread();
  const float sum = block_sum(i < args.count ? args.input[i] : 0, warp_sums);
  if (threadIdx.x == 0) atomicAdd(args.sum, sum);
}

void launch(const Args& args, Stream stream) {
  zero_async(args.sum, sizeof(float), stream);
  launch_kernel(shuffle, thread_per_item(args.count, kThreads), stream, args);
}

}  // namespace

extern const Rung shuffle_rung{.launch = launch};

}  // namespace rungs::reduction::f32
