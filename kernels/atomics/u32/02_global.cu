// Global atomics: the memory system does each increment as one indivisible step.
//
// Before: another thread could come between the load and the store.
// Change: atomicAdd sends the addition to the L2 cache, where updates of an address take turns.
// Watch:  the counts are right, and the fewer the bins, the longer the queue at each.
#include "common/elementwise.cuh"
#include "rungs/atomics.hpp"

namespace rungs::atomics::u32 {
namespace {

__global__ void global(Args args) {
  const Index i = flat_thread();
  if (i >= args.count) return;
  const std::uint32_t key = args.keys[i];
  if (key < args.bins) atomicAdd(&args.counts[key], 1U);
}

void launch(const Args& args, Stream stream) {
  zero_async(args.counts, args.bins * sizeof(std::uint32_t), stream);
  launch_kernel(global, thread_per_item(args.count), stream, args);
}

}  // namespace

extern const Rung global_rung{.launch = launch};

}  // namespace rungs::atomics::u32
