// Atomic sum: every thread adds its element straight to the total.
//
// Before: every output had one thread to itself. Now all threads share one.
// Change: atomicAdd makes each update whole, by making them take turns.
// Watch:  the whole card queues at one address, and the rounding differs from run to run.
#include "common/elementwise.cuh"
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

__global__ void atomic(Args args) {
  const Index i = flat_thread();
  if (i < args.count) atomicAdd(args.sum, args.input[i]);
}

void launch(const Args& args, Stream stream) {
  zero_async(args.sum, sizeof(float), stream);
  launch_kernel(atomic, thread_per_item(args.count), stream, args);
}

}  // namespace

extern const Rung atomic_rung{.launch = launch};

}  // namespace rungs::reduction::f32
