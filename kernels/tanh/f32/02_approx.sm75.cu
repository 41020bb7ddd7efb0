// Approximate tanh: one hardware instruction, with a relative error of at most 2^-11.
//
// Before: tanhf spent a dozen or more instructions to get the last bits right.
// Change: the special function unit answers at once, and never leaves [-1, 1].
// Watch:  the error grows a lot and the time falls a little: the kernel was waiting for memory.
#include "common/elementwise.cuh"
#include "rungs/tanh.hpp"

namespace rungs::tanh::f32 {
namespace {

__device__ float hardware_tanh(float x) {
  float y = 0;
  asm("tanh.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

__global__ void approx(Args args) {
  const Index i = flat_thread();
  if (i < args.count) args.output[i] = hardware_tanh(args.input[i]);
}

void launch(const Args& args, Stream stream) {
  launch_kernel(approx, thread_per_item(args.count), stream, args);
}

}  // namespace

extern const Rung approx_rung{.launch = launch};

}  // namespace rungs::tanh::f32
