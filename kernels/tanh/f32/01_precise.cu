// Precise tanh: one thread calls the math library's tanhf on one element.
//
// Before: vector add did one instruction of arithmetic for each element.
// Change: tanhf takes a polynomial near zero, and an exponential and a reciprocal elsewhere.
// Watch:  it is well short of a copy. The next two rungs ask whether arithmetic is the reason.
#include <cmath>

#include "common/elementwise.cuh"
#include "rungs/tanh.hpp"

namespace rungs::tanh::f32 {
namespace {

__global__ void precise(Args args) {
  const Index i = flat_thread();
  if (i < args.count) args.output[i] = tanhf(args.input[i]);
}

void launch(const Args& args, Stream stream) {
  launch_kernel(precise, thread_per_item(args.count), stream, args);
}

}  // namespace

extern const Rung precise_rung{.launch = launch};

}  // namespace rungs::tanh::f32
