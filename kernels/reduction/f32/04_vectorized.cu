// Vectorized sum: threads add many float4s each, and the last block to finish adds up the blocks.
//
// Before: a block folded after one small load a thread, and atomics added blocks in any order.
// Change: folding is rare, and the blocks' sums are stored and then added in a fixed order.
// Watch:  one pass at the speed of memory, and the same bits on every run.
#include <algorithm>

#include "common/elementwise.cuh"
#include "reduction/block_sum.cuh"
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

constexpr int kThreads = 512;
constexpr int kLoadsInFlight = 4;
constexpr int kTileVectors = kThreads * kLoadsInFlight;
constexpr int kMaxBlocks = 4096;  // not taken from the card, so that every card gives the same bits

struct Workspace {
  float block_sums[kMaxBlocks];
  unsigned finished_blocks;
};

__device__ float thread_sum(const float* input, Index count) {
  const auto* vectors = reinterpret_cast<const float4*>(input);
  const Index vector_count = count / kVectorFloats;
  float sum = 0;
  for (Index first = Index{blockIdx.x} * kTileVectors + threadIdx.x; first < vector_count;
       first += Index{gridDim.x} * kTileVectors) {
    float4 loaded[kLoadsInFlight];
#pragma unroll
    for (int load = 0; load < kLoadsInFlight; ++load) {
      const Index i = first + load * kThreads;
      loaded[load] = i < vector_count ? vectors[i] : float4{};
    }
#pragma unroll
    for (const float4& x : loaded) sum += (x.x + x.y) + (x.z + x.w);
  }
  const Index leftover = vector_count * kVectorFloats + flat_thread();
  return leftover < count ? sum + input[leftover] : sum;
}

__global__ void __launch_bounds__(kThreads) vectorized(Args args, Workspace* workspace) {
  __shared__ float warp_sums[kThreads / kWarpLanes];
  __shared__ bool is_last;
  const float sum = block_sum(thread_sum(args.input, args.count), warp_sums);
  if (threadIdx.x == 0) {
    workspace->block_sums[blockIdx.x] = sum;
    __threadfence();  // the sum is visible before this block counts as finished
    is_last = atomicAdd(&workspace->finished_blocks, 1U) == gridDim.x - 1;
    __threadfence();  // the other blocks' sums are read only after that count
  }
  __syncthreads();  // is_last is written, and warp_sums is free again
  if (!is_last) return;

  float total = 0;
#pragma unroll
  for (unsigned first = 0; first < kMaxBlocks; first += kThreads) {
    const unsigned block = first + threadIdx.x;
    total += block < gridDim.x ? workspace->block_sums[block] : 0;
  }
  total = block_sum(total, warp_sums);
  if (threadIdx.x == 0) *args.sum = total;
}

void launch(const Args& args, Stream stream) {
  auto* workspace = static_cast<Workspace*>(args.workspace);
  const Index tiles = ceil_div(args.count, kTileVectors * kVectorFloats);
  const dim3 blocks(std::min<Index>(tiles, kMaxBlocks));
  zero_async(&workspace->finished_blocks, sizeof(unsigned), stream);
  launch_kernel(vectorized, {blocks, dim3(kThreads)}, stream, args, workspace);
}

const char* declines(const Args& args) { return declines_unaligned(args.input); }

std::size_t workspace_bytes(const Args& /*unused*/) { return sizeof(Workspace); }

}  // namespace

extern const Rung vectorized_rung{
    .launch = launch, .declines = declines, .workspace_bytes = workspace_bytes};

}  // namespace rungs::reduction::f32
