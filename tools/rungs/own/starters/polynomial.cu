// My polynomial: a thread for each element.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/polynomial.hpp"

namespace rungs::polynomial::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void my_kernel(Args args) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= args.count) return;
  float sum = 0;
  for (int power = args.degree; power >= 0; --power) {
    sum = sum * args.input[i] + args.coefficients[power];
  }
  args.output[i] = sum;
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  my_kernel<<<(args.count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(args);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::polynomial::f32
