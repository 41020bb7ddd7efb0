// Naive softmax: one thread owns a row, and walks it three times.
//
// Before: a CPU loop visits the rows one after another.
// Change: every row gets a thread, which finds the maximum, then the sum, then the quotients.
// Watch:  a warp's load touches 32 different sectors, and a few long rows leave most SMs idle.
#include <cuda_bf16.h>

#include "common/launch.cuh"
#include "softmax/fast_exp.cuh"
#include "softmax/launchers.hpp"

namespace rungs::softmax {
namespace {

constexpr int kThreads = 128;

template <class T>
__global__ void naive(Arguments<T> args) {
  const Index row = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (row >= args.rows) return;
  const T* __restrict__ input = args.input + row * args.columns;
  T* __restrict__ output = args.output + row * args.columns;

  float maximum = -INFINITY;  // subtracting it leaves the result alone and keeps exp finite
  for (int i = 0; i < args.columns; ++i) maximum = fmaxf(maximum, input[i]);
  double sum = 0;  // a float would stop growing on a very long row
  for (int i = 0; i < args.columns; ++i) sum += fast_exp(float(input[i]) - maximum);
  const float scale = 1 / sum;
  for (int i = 0; i < args.columns; ++i) output[i] = fast_exp(float(input[i]) - maximum) * scale;
}

}  // namespace

template <class T>
void launch_naive(const Arguments<T>& args, Stream stream) {
  launch_kernel(naive<T>, {dim3(ceil_div(args.rows, kThreads)), dim3(kThreads)}, stream, args);
}
template void launch_naive(const bf16::Args&, Stream);

namespace f32 {
extern const Rung naive_rung{.launch = launch_naive<float>};
}

}  // namespace rungs::softmax
