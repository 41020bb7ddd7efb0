// My vector add: a thread for each element.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void my_kernel(Args args) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= args.count) return;
  args.output[i] = args.a[i] + args.b[i];
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  my_kernel<<<(args.count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(args);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::vector_add::f32
