// Naive vector add: one thread adds one pair of elements.
//
// Before: a CPU loop visits the elements one after another.
// Change: the loop becomes a grid, rounded up to whole blocks, so the last threads must do nothing.
// Watch:  memory sets the time: there is one addition for every twelve bytes moved.
#include "common/launch.cuh"
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void naive(Args args) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i < args.count) args.output[i] = args.a[i] + args.b[i];
}

void launch(const Args& args, Stream stream) {
  launch_kernel(naive, {dim3(ceil_div(args.count, kThreads)), dim3(kThreads)}, stream, args);
}

}  // namespace

extern const Rung naive_rung{.launch = launch};

}  // namespace rungs::vector_add::f32
