// Privatized counting: each block fills its own histogram in shared memory, and merges it once.
//
// Before: every key of the whole card queued at the same few addresses in L2.
// Change: a key competes only within its block, and a few long-lived blocks keep merges rare.
// Watch:  global atomics fall from one a key to one a bin and block; reading keys is the limit.
#include <algorithm>

#include "common/elementwise.cuh"
#include "rungs/atomics.hpp"

namespace rungs::atomics::u32 {
namespace {

constexpr int kThreads = 1024;
constexpr int kBlocksPerMultiprocessor = 2;
constexpr int kLoadsInFlight = 8;
constexpr int kTileKeys = kThreads * kLoadsInFlight;
constexpr std::uint32_t kMaxBins = 8192;

__global__ void __launch_bounds__(kThreads) privatized(Args args) {
  __shared__ std::uint32_t counts[kMaxBins];
  for (unsigned bin = threadIdx.x; bin < args.bins; bin += kThreads) counts[bin] = 0;
  __syncthreads();  // all bins are zero before any is counted in

  for (Index first = Index{blockIdx.x} * kTileKeys + threadIdx.x; first < args.count;
       first += Index{gridDim.x} * kTileKeys) {
    std::uint32_t keys[kLoadsInFlight];
#pragma unroll
    for (int load = 0; load < kLoadsInFlight; ++load) {
      const Index i = first + load * kThreads;
      keys[load] = i < args.count ? args.keys[i] : args.bins;
    }
#pragma unroll
    for (const std::uint32_t key : keys) {
      if (key < args.bins) atomicAdd(&counts[key], 1U);
    }
  }
  __syncthreads();  // all keys are counted before the bins are read

  for (unsigned bin = threadIdx.x; bin < args.bins; bin += kThreads) {
    if (counts[bin] > 0) atomicAdd(&args.counts[bin], counts[bin]);
  }
}

void launch(const Args& args, Stream stream) {
  const Index blocks = std::min<Index>(ceil_div(args.count, kTileKeys),
                                       current_gpu().multiprocessors * kBlocksPerMultiprocessor);
  zero_async(args.counts, args.bins * sizeof(std::uint32_t), stream);
  launch_kernel(privatized, {dim3(blocks), dim3(kThreads)}, stream, args);
}

const char* declines(const Args& args) {
  return args.bins > kMaxBins ? "holds at most 8192 bins in shared memory" : nullptr;
}

}  // namespace

extern const Rung privatized_rung{.launch = launch, .declines = declines};

}  // namespace rungs::atomics::u32
