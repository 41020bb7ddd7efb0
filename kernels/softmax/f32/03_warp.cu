// Warp softmax: lanes combine their results by shuffles, so a short row needs only one warp.
//
// Before: every row took a whole block, and a barrier for each level of the tree.
// Change: a warp reduces in registers (reduce_team, in team.cuh). A longer row gets more warps,
//         which meet once in shared memory.
// Watch:  stalls at barriers go. A row too long for the caches still comes from DRAM three times.
#include <cuda_bf16.h>

#include "softmax/fast_exp.cuh"
#include "softmax/launchers.hpp"
#include "softmax/read_only.cuh"
#include "softmax/team.cuh"

namespace rungs::softmax {
namespace {

constexpr int kLogitsPerThread = 16;

template <class T>
__global__ void warp(Arguments<T> args) {
  const Row<T> row = row_of_team(args);

  float maximum = -INFINITY;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += blockDim.x)
    maximum = fmaxf(maximum, row.input[i]);
  maximum = reduce_team<Maximum>(maximum);

  float sum = 0;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += blockDim.x)
    sum += fast_exp(float(row.input[i]) - maximum);
  const float scale = 1 / reduce_team<Sum>(sum);

#pragma unroll 4
  for (unsigned i = threadIdx.x; i < row.columns; i += blockDim.x) {
    row.output[i] = fast_exp(read_only(row.input + i) - maximum) * scale;
  }
}

}  // namespace

template <class T>
void launch_warp(const Arguments<T>& args, Stream stream) {
  const Index threads = std::max<Index>(kWarpThreads, args.columns / kLogitsPerThread);
  launch_kernel(warp<T>, team_per_row(args.rows, threads), stream, args);
}
template void launch_warp(const bf16::Args&, Stream);

namespace f32 {
extern const Rung warp_rung{.launch = launch_warp<float>};
}

}  // namespace rungs::softmax
