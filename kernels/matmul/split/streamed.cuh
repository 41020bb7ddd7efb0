// Splits the operands into TF32 parts as they arrive, and multiplies those.
//
// TF32 runs at half FP16's rate but needs no scale, so no pass over the operands comes first. One
// warpgroup fetches raw K tiles, one splits B's into a panel, and two split A's in their registers
// and multiply. A block does every gridDim.x-th of `jobs(index)`, up to the first empty one.
#pragma once

#include "common/mma.cuh"
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "core/raw_tile.cuh"
#include "core/split_float.cuh"
#include "matmul/split/panel.hpp"

namespace rungs::matmul::split::streamed {

constexpr int kMultiplyingThreads = kBlockRows / kSquareSide * kLanes;
constexpr int kThreads = 2 * kWarpgroupThreads + kMultiplyingThreads;
constexpr int kUnitValues = kUnitBytes / sizeof(float);
constexpr int kPanelStages = 3;
static_assert(kRawKTile == kKTileUnits * kUnitValues);

template <int kColumns>
struct Shared {
  static constexpr int kRawStages = kColumns == 128 ? 4 : 6;
  RawTile<kBlockRows> a[kRawStages];
  RawTile<kColumns> b[kRawStages];
  std::byte panels[kPanelStages][panel_bytes(kColumns)];
  StageRing<kRawStages> raw_ring;
  StageRing<kPanelStages> panel_ring;

  // Every thread arrives for itself. That costs nothing here, and racecheck can follow it.
  __device__ void init() {
    if (threadIdx.x == 0) raw_ring.init(kWarpgroupThreads + kMultiplyingThreads, kWarpgroupThreads);
    if (threadIdx.x == kLanes) panel_ring.init(kMultiplyingThreads, kWarpgroupThreads);
    __syncthreads();  // the barriers exist
  }
};

template <int kColumns, class Jobs>
__device__ __forceinline__ void fetch_k_tiles(Shared<kColumns>& shared, const Work& work,
                                              Jobs jobs) {
  unsigned turn = 0;
  for (int index = blockIdx.x;; index += gridDim.x) {
    const Job job = jobs(index);
    if (job.empty()) break;
    const float* const left = work.left.at(job.batch, job.corner.row, 0);
    const float* const right = work.right.at(job.batch, job.corner.column, 0);
#pragma unroll 1
    for (int done = 0; done < job.k_tiles; ++done, ++turn) {
      Mbarrier& landed = shared.raw_ring.acquire(turn);
      const int stage = turn % shared.kRawStages;
      const int start = (job.first_k_tile + done) * kRawKTile;
      shared.b[stage].fetch(work.right, right, job.corner.column, start, work.depth);
      shared.a[stage].fetch(work.left, left, job.corner.row, start, work.depth);
      landed.arrive_after_copies();
    }
  }
  commit_copies();
  wait_for_copies<0>();  // a thread outlives its copies
}

template <int kColumns, class Jobs>
__device__ __forceinline__ void split_k_tiles_of_b(Shared<kColumns>& shared, const Work& work,
                                                   Jobs jobs) {
  const bool along_depth = work.right.k_major();
  constexpr int kLineThreads = kWarpgroupThreads / kColumns;
  constexpr int kUnits = kKTileUnits / kLineThreads;
  const unsigned line = threadIdx.x % kColumns;
  const unsigned first_unit = threadIdx.x % kWarpgroupThreads / kColumns * kUnits;
  unsigned turns = 0;
  for (int index = blockIdx.x;; index += gridDim.x) {
    const Job job = jobs(index);
    if (job.empty()) break;
    turns += job.k_tiles;
  }
#pragma unroll 1
  for (unsigned turn = 0; turn < turns; ++turn) {
    shared.raw_ring.wait_until_full(turn);
    const RawTile<kColumns>& raw = shared.b[turn % shared.kRawStages];
    float4 units[kUnits];
    if (along_depth) {
#pragma unroll
      for (int i = 0; i < kUnits; ++i) {
        units[i] = reinterpret_cast<const float4&>(
            raw.values[raw.template index<true>(line, (first_unit + i) * kUnitValues)]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < kUnits; ++i) {
        const auto value = [&](int depth) {
          return raw.values[raw.template index<false>(line, depth) +
                            (first_unit + i) * kUnitValues * kColumns];
        };
        units[i] = {value(0), value(1), value(2), value(3)};
      }
    }
    shared.raw_ring.release(turn);

    Mbarrier& written = shared.panel_ring.acquire(turn);
#pragma unroll
    for (int i = 0; i < kUnits; ++i) {
      const Parts x = lift_and_split(units[i].x);
      const Parts y = lift_and_split(units[i].y);
      const Parts z = lift_and_split(units[i].z);
      const Parts w = lift_and_split(units[i].w);
      std::byte* const high =
          shared.panels[turn % kPanelStages] + high_offset(line, first_unit + i);
      *reinterpret_cast<uint4*>(high) = {x.high, y.high, z.high, w.high};
      *reinterpret_cast<uint4*>(high + kLowOffset) = {x.low, y.low, z.low, w.low};
    }
    fence_async_proxy();
    written.arrive();
  }
}

__device__ __forceinline__ void split_rows(HeldParts& a, const RawTile<kBlockRows>& raw,
                                           bool along_depth, unsigned top, unsigned lane) {
  std::uint32_t bits[kSlices][4];
  if (along_depth) {
#pragma unroll
    for (int step = 0; step < kSlices; ++step) {
      const unsigned depth = (2 * step + lane / 16) * kUnitValues;
      load_matrices(bits[step], &raw.values[raw.index<true>(top + lane % 16, depth)]);
    }
  } else {
#pragma unroll
    for (int i = 0; i < 4 * kSlices; ++i) {
      const unsigned first = raw.index<false>(top + lane / 4 + i % 2 * 8, lane % 4);
      bits[i / 4][i % 4] = __float_as_uint(raw.values[first + i / 2 * kUnitValues * kBlockRows]);
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * kSlices; ++i) {
    const Parts parts = lift_and_split(__uint_as_float(bits[i / 4][i % 4]));
    a.set(i, parts.high, parts.low);
  }
}

template <int kColumns, class Jobs, class Finish>
__device__ __forceinline__ void multiply_k_tiles(Shared<kColumns>& shared, const Work& work,
                                                 Jobs jobs, Finish finish) {
  // A narrow tile has the registers to start from zero more often, and so to truncate less.
  constexpr int kSets = kColumns <= 32 ? 4 : kColumns <= 64 ? 2 : 1;
  const int top = (warp_index() - 2 * kWarpgroupThreads / kLanes) * kSquareSide;
  // Behind a shuffle it stays in a register, and is not read from a slow special one every turn.
  const unsigned lane = __shfl_sync(kAllLanes, lane_index(), lane_index());
  unsigned turn = 0;
  for (int index = blockIdx.x;; index += gridDim.x) {
    const Job job = jobs(index);
    if (job.empty()) return;
    float totals[kColumns / kSquareSide * kSquareSums] = {};
#pragma unroll 1
    for (int done = 0; done < job.k_tiles; ++done, ++turn) {
      HeldParts a;
      shared.raw_ring.wait_until_full(turn);
      split_rows(a, shared.a[turn % shared.kRawStages], work.left.k_major(), top, lane);
      shared.raw_ring.release(turn);
      shared.panel_ring.wait_until_full(turn);
      add_three_products<float, kSets>(
          totals, a, panel_parts(shared.panels[turn % kPanelStages]),
          [&] { shared.panel_ring.release(turn); }, kUnliftProduct);
    }
    if (!finish(totals, index, job, top)) return;
  }
}

// The whole block calls it, after Shared::init. `finish(totals, index, job, top)` is given a
// warp's sums, which start `top` rows into the job's tile. It returns false if no job can follow.
template <int kColumns, class Jobs, class Finish>
__device__ __forceinline__ void run(Shared<kColumns>& shared, const Work& work, Jobs jobs,
                                    Finish finish) {
  const int warpgroup = warpgroup_index();
  if (warpgroup == 0) {
    shrink_registers<96>();
    fetch_k_tiles(shared, work, jobs);
  } else if (warpgroup == 1) {
    shrink_registers<64>();
    split_k_tiles_of_b(shared, work, jobs);
  } else {
    grow_registers<176>();
    multiply_k_tiles(shared, work, jobs, finish);
  }
}

}  // namespace rungs::matmul::split::streamed
