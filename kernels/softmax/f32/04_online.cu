// Online softmax: one pass finds both the maximum and the sum.
//
// Before: the sum had to wait for the maximum, so a row was read three times.
// Change: the sum is kept relative to the maximum so far, and is rescaled when that rises
//         (Summary, in summary.cuh).
// Watch:  loads fall by a third, and on long rows so do the bytes read from DRAM.
#include <cuda_bf16.h>

#include "softmax/launchers.hpp"
#include "softmax/read_only.cuh"
#include "softmax/summary.cuh"

namespace rungs::softmax {
namespace {

constexpr int kLogitsPerThread = 16;
constexpr int kBatch = 4;  // logits that share one rescaling

template <class T>
__global__ void online(Arguments<T> args) {
  const Row<T> row = row_of_team(args);

  Summary summary = Summary::empty();
  for (unsigned first = threadIdx.x; first < row.columns; first += kBatch * blockDim.x) {
    float logits[kBatch];
    float largest = -INFINITY;
#pragma unroll
    for (int j = 0; j < kBatch; ++j) {
      const unsigned i = first + j * blockDim.x;
      logits[j] = i < row.columns ? row.input[i] : T(-INFINITY);
      largest = fmaxf(largest, logits[j]);
    }
    summary.raise_maximum(largest);
#pragma unroll
    for (const float logit : logits) summary.sum += fast_exp(logit - summary.maximum);
  }
  const Normalizer normalize(merge_team(summary));

#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += blockDim.x)
    row.output[i] = normalize(read_only(row.input + i));
}

}  // namespace

template <class T>
void launch_online(const Arguments<T>& args, Stream stream) {
  const Index threads = std::max<Index>(kWarpThreads, args.columns / kLogitsPerThread);
  launch_kernel(online<T>, team_per_row(args.rows, threads), stream, args);
}
template void launch_online(const bf16::Args&, Stream);

namespace f32 {
extern const Rung online_rung{.launch = launch_online<float>};
}

}  // namespace rungs::softmax
