// Block softmax: a block shares a row, and combines its threads' results in shared memory.
//
// Before: one thread read a whole row, far from its neighbours' rows.
// Change: neighbouring threads read neighbouring logits, and a tree reduces what they found.
// Watch:  loads are coalesced. On short rows, the tree's barriers take most of the time.
#include <cuda_bf16.h>

#include "softmax/fast_exp.cuh"
#include "softmax/launchers.hpp"
#include "softmax/read_only.cuh"
#include "softmax/team.cuh"

namespace rungs::softmax {
namespace {

constexpr int kThreads = 256;

template <class Operation>
__device__ float reduce_block(float value) {
  __shared__ float values[kThreads];  // one array for each operation
  values[threadIdx.x] = value;
  __syncthreads();  // all values are written before they are paired
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) {
      values[threadIdx.x] = Operation::of(values[threadIdx.x], values[threadIdx.x + half]);
    }
    __syncthreads();  // this level is written before the next one reads it
  }
  return values[0];
}

template <class T>
__global__ void block(Arguments<T> args) {
  const Row<T> row = row_at(args, blockIdx.x);

  float maximum = -INFINITY;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += kThreads)
    maximum = fmaxf(maximum, row.input[i]);
  maximum = reduce_block<Maximum>(maximum);

  float sum = 0;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += kThreads)
    sum += fast_exp(float(row.input[i]) - maximum);
  const float scale = 1 / reduce_block<Sum>(sum);

#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += kThreads) {
    row.output[i] = fast_exp(read_only(row.input + i) - maximum) * scale;
  }
}

}  // namespace

template <class T>
void launch_block(const Arguments<T>& args, Stream stream) {
  launch_kernel(block<T>, {dim3(args.rows), dim3(kThreads)}, stream, args);
}
template void launch_block(const bf16::Args&, Stream);

namespace f32 {
extern const Rung block_rung{.launch = launch_block<float>};
}

}  // namespace rungs::softmax
