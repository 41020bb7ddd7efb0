// My atomics: a histogram, with a thread for each key.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/atomics.hpp"

namespace rungs::atomics::u32 {
namespace {

constexpr int kThreads = 256;

__global__ void my_kernel(Args args) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i < args.count && args.keys[i] < args.bins) atomicAdd(&args.counts[args.keys[i]], 1);
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  cudaMemsetAsync(args.counts, 0, args.bins * sizeof(std::uint32_t), stream);
  my_kernel<<<(args.count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(args);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::atomics::u32
