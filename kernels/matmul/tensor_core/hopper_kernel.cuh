// The Hopper kernel: persistent blocks, where two warps load and up to three warpgroups multiply.
//
// The type and the tile are compiled in. Layouts, clusters, splits and the number of stages are
// parameters, which cost a branch for each tile and save dozens of instantiations. 16-bit results
// that are only scaled have a kernel without the other epilogues, whose code is much shorter:
// with a short K, the jumps over them would miss the instruction cache for every tile.
#pragma once

#include "matmul/tensor_core/block.cuh"

namespace rungs::matmul::tensor_core {

// Each of a block's `warps` prefetches a cache line a lane: the even ones of the left operand.
template <class Out>
__device__ __forceinline__ void prefetch_first_lines(const Parameters<Out>& p, int warp,
                                                     int warps) {
  const Schedule& schedule = p.schedule;
  const bool split = schedule.whole_tiles == 0;
  const int block = split ? blockIdx.x / schedule.splits : blockIdx.x;
  const int k_tile = split ? schedule.first_k_tile(blockIdx.x % schedule.splits) : 0;
  const int index = (block * warps + warp) / 2 * 32 + threadIdx.x % 32;
  if (const void* line = p.previews[warp % 2].cache_line(index, k_tile)) prefetch_to_l2(line);
}

// Every thread waits until the block's barriers are ready, and those of blocks that multicast to
// it.
template <class Out>
__device__ __forceinline__ void wait_for_barriers(const Parameters<Out>& p, int threads) {
  named_barrier_sync(2, threads);
  const bool multicasts = p.multicast_blocks() > 1;
  if (multicasts || p.merges_in_cluster) cluster_arrive_relaxed();
  if (multicasts) cluster_wait();
  let_next_grid_start();
}

template <class Type, int kRows, int kColumns, bool kOnlyScales,
          class B = Block<Type, kRows, kColumns, kOnlyScales>>
static __global__ void __launch_bounds__(B::kThreads, B::kPerSm)
    auto_hopper(const __grid_constant__ Parameters<typename Type::Out> p,
                const __grid_constant__ Maps maps) {
  unsigned char* shared = shared_memory_once();
  const int warp = warp_index();
  // In this order the compiler puts the loaders' code first in both kinds of kernel.
  if (warp < B::kMultiplyingWarps) {
    warm(p);
    prefetch_first_lines(p, warp, B::kMultiplyingWarps);
    if (warp == 0 && elect_one()) {
      reinterpret_cast<Barriers*>(shared)->init(B::kMultiplyingWarps, p.multicast_blocks());
    }
    wait_for_barriers(p, B::kThreads);
    if constexpr (B::kTradesRegisters) grow_registers<B::kMultiplyingRegisters>();
    if (warp == 0 && p.way != Way::by_element && elect_one()) tma_prefetch_map(maps.boxes.full);
    B(p, shared).compute(warp, maps.boxes);
  } else {
    const int side = warp - B::kMultiplyingWarps;
    const bool loads = side < 2;
    if (loads && elect_one()) {
      tma_prefetch_map(maps.operands[side][0]);
      if (p.edges[side].ragged) tma_prefetch_map(maps.operands[side][1]);
    }
    if constexpr (B::kTradesRegisters) shrink_registers<B::kLoadingRegisters>();
    B block(p, shared);
    wait_for_barriers(p, B::kThreads);
    if (loads && elect_one()) block.load(side, maps);
    __syncwarp();
    if (p.merges_in_cluster) cluster_wait();
  }
}

}  // namespace rungs::matmul::tensor_core
