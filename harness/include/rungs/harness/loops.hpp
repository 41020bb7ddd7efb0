// Plain parallel loops that run on either processor, so that a reference is written once.
// For .cu files, which are compiled as C++ where there is no nvcc. A body is a lambda such as
// `[=] RUNGS_PORTABLE(Index i) { ... }`, in a free function.
#pragma once

#include <algorithm>
#include <vector>

#include "rungs/harness/gpu.hpp"
#include "rungs/threads.hpp"

namespace rungs::harness {
namespace loops {

// Below this many cheap steps, waking the other threads costs more than it saves.
inline constexpr Index kSmallLoop = 1 << 14;

template <class Body>
void share_among_threads(Index count, Index steps_each, const Body& body) {
  if (count * steps_each < kSmallLoop) return body(0, Index{0}, count);
  const Index share = count / cpu_threads() + 1;
  on_every_thread([&](int thread) {
    body(thread, std::min(count, thread * share), std::min(count, (thread + 1) * share));
  });
}

#ifdef __CUDACC__
inline constexpr int kThreads = 256;
inline constexpr int kMostBlocks = 1024;
inline constexpr int kLargestTotal = 128;

// Pinned memory for one total of each block.
void* block_totals();

inline int blocks_for(Index count) {
  return static_cast<int>(std::min<Index>(count / kThreads + 1, kMostBlocks));
}

template <class Body>
__global__ void __launch_bounds__(kThreads) harness_loop(Index count, Body body) {
  for (Index i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) body(i);
}

template <class Total, class Body>
__global__ void __launch_bounds__(kThreads) harness_total(Index count, Body body, Total* totals) {
  alignas(Total) __shared__ unsigned char storage[kThreads * sizeof(Total)];
  auto* partial = reinterpret_cast<Total*>(storage);
  Total mine{};
  for (Index i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    body(mine, i);
  }
  partial[threadIdx.x] = mine;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();  // the upper half is written before the lower half reads it
    if (threadIdx.x < half) partial[threadIdx.x].merge(partial[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = partial[0];
}
#endif

}  // namespace loops

// Runs body(i) for every i below `count`, and waits. `steps_each` hints at the cost of one call.
template <class Body>
void for_each([[maybe_unused]] Processor processor, Index count, const Body& body,
              Index steps_each = 1) {
#ifdef __CUDACC__
  if (processor == Processor::gpu) {
    loops::harness_loop<<<loops::blocks_for(count), loops::kThreads, 0, gpu::stream()>>>(count,
                                                                                         body);
    return gpu::finish();
  }
#endif
  loops::share_among_threads(count, steps_each, [&](int /*thread*/, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// Runs body(total, i) for every i. `Total{}` is the empty total, and `merge` adds another to it.
template <class Total, class Body>
Total total_of([[maybe_unused]] Processor processor, Index count, const Body& body) {
  Total total{};
#ifdef __CUDACC__
  if (processor == Processor::gpu) {
    static_assert(sizeof(Total) <= loops::kLargestTotal);
    const int blocks = loops::blocks_for(count);
    auto* totals = static_cast<Total*>(loops::block_totals());
    loops::harness_total<<<blocks, loops::kThreads, 0, gpu::stream()>>>(count, body, totals);
    gpu::finish();
    for (int block = 0; block < blocks; ++block) total.merge(totals[block]);
    return total;
  }
#endif
  std::vector<Total> totals(cpu_threads());
  loops::share_among_threads(count, 1, [&](int thread, Index begin, Index end) {
    Total mine{};
    for (Index i = begin; i < end; ++i) body(mine, i);
    totals[thread] = mine;
  });
  for (const Total& part : totals) total.merge(part);
  return total;
}

}  // namespace rungs::harness
