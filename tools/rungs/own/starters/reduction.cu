// My reduction: one block sums the whole array.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

constexpr int kThreads = 1024;

__global__ void my_kernel(Args args) {
  __shared__ double sums[kThreads];
  double sum = 0;
  for (Index i = threadIdx.x; i < args.count; i += kThreads) sum += args.input[i];
  sums[threadIdx.x] = sum;
  __syncthreads();  // every sum is written before the first thread reads it
  if (threadIdx.x > 0) return;
  for (int thread = 1; thread < kThreads; ++thread) sum += sums[thread];
  *args.sum = static_cast<float>(sum);
}

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) { my_kernel<<<1, kThreads, 0, stream>>>(args); }

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::reduction::f32
