// My softmax: a thread for each row.
//
// Edit this file, then check and time it with `rungs try`.
#include <cmath>

#include "rungs/softmax.hpp"

namespace rungs::softmax::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void my_kernel(Args args) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= args.rows) return;
  const float* input = args.input + i * args.columns;
  float* output = args.output + i * args.columns;
  float largest = -INFINITY;
  for (int column = 0; column < args.columns; ++column) largest = fmaxf(largest, input[column]);
  double sum = 0;
  for (int column = 0; column < args.columns; ++column) sum += expf(input[column] - largest);
  for (int column = 0; column < args.columns; ++column) {
    output[column] = expf(input[column] - largest) / static_cast<float>(sum);
  }
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  my_kernel<<<(args.rows + kThreads - 1) / kThreads, kThreads, 0, stream>>>(args);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::softmax::f32
