// Racy counting: threads increment shared counts with no protection, and lose most updates.
//
// Before: on one CPU thread, ++counts[key] is right.
// Change: it is a load, an add and a store. Threads that load the same value store the same value.
// Watch:  the gate reports counts far too small, and gives the rung no time.
#include "common/elementwise.cuh"
#include "rungs/atomics.hpp"

namespace rungs::atomics::u32 {
namespace {

__global__ void racy(Args args) {
  const Index i = flat_thread();
  if (i >= args.count) return;
  const std::uint32_t key = args.keys[i];
  if (key < args.bins) ++args.counts[key];
}

void launch(const Args& args, Stream stream) {
  zero_async(args.counts, args.bins * sizeof(std::uint32_t), stream);
  launch_kernel(racy, thread_per_item(args.count), stream, args);
}

}  // namespace

extern const Rung racy_rung{.launch = launch, .expected_wrong = true};

}  // namespace rungs::atomics::u32
