// Multiplies packed FP16 parts.
//
// One thread copies panels into a ring: for each K tile, one of A and then one or two of B. Two
// warpgroups each run 64 lines of A against B's panels. While one adds a K tile's sums to its
// totals, the other keeps the tensor cores busy. Two blocks of a cluster multicast B.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "core/reduce.cuh"
#include "core/turns.cuh"
#include "matmul/split/kernels.hpp"
#include "matmul/split/panel.hpp"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/store_rows.cuh"
#include "matmul/split/verdict.cuh"

namespace rungs::matmul::split {
namespace {

constexpr int kStages = 7;
constexpr int kWarps = kBlockRows / kSquareSide;  // that multiply
constexpr int kThreads = kWarpgroupThreads + kWarps * kLanes;
constexpr int kWarpgroupWarps = kWarpgroupThreads / kLanes;
constexpr int kWarpgroupBytes = panel_bytes(kWarpgroupWarps * kSquareSide);
constexpr int kPanelSquares = kPanelLines / kSquareSide;
static_assert(kBlockRows == kPanelLines);

// After a whole tile's last K tile, one stage carries the scales of its lines.
template <int kSide>
struct TileScales {
  LineScale rows[kBlockRows];
  LineScale columns[kSide][kPanelLines];
};

// The rest of that stage is free for the results.
template <int kSide>
struct LastStage {
  TileScales<kSide> scales;
  RowStage of_warps[kWarps];
};
static_assert(sizeof(LastStage<2>) <= kPanelBytes);

struct Shared {
  std::byte panels[kStages][kPanelBytes];
  StageRing<kStages> ring;
};

// A tile is kSide panels each way. Each block of the cluster takes one of A's, and all of B's.
template <int kSide>
__device__ __forceinline__ void copy_panels(Shared& shared, const Work& work,
                                            const Schedule& schedule) {
  constexpr int kPieceBytes = kPanelBytes / kSide;
  const int rank = blockIdx.x % kSide;
  const auto panel_of = [&](const Packed& operand, Index line, int k_tile) {
    return operand.panels + (line / kPanelLines * schedule.k_tiles.value() + k_tile) * kPanelBytes;
  };
  unsigned turn = 0;
  for (int index = blockIdx.x / kSide;; index += schedule.workers) {
    const Job job = schedule.job(index);
    if (job.empty()) break;
    const Index row = work.packed_left.line(job.batch, job.corner.row + rank * kPanelLines);
    const Index column = work.packed_right.line(job.batch, job.corner.column);
    const std::byte* a = panel_of(work.packed_left, row, job.first_k_tile);
    const std::byte* b = panel_of(work.packed_right, column, job.first_k_tile) + rank * kPieceBytes;
    wait_for_previous_grid();  // the other warps come to its results only through this one
#pragma unroll 1
    for (int left = job.k_tiles; left > 0; --left, a += kPanelBytes, b += kPanelBytes) {
      tma_load_bytes(shared.panels[turn % kStages], a, kPanelBytes,
                     shared.ring.acquire(turn, kPanelBytes));
      ++turn;
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel, ++turn) {
        Mbarrier& landed = shared.ring.acquire(turn, kPanelBytes);
        std::byte* const to = shared.panels[turn % kStages] + rank * kPieceBytes;
        const std::byte* const from = b + Index{panel} * schedule.k_tiles.value() * kPanelBytes;
        if constexpr (kSide == 1) {
          tma_load_bytes(to, from, kPieceBytes, landed);
        } else {
          tma_load_bytes_multicast(to, from, kPieceBytes, landed, (1 << kSide) - 1);
        }
      }
    }
    if (job.whole()) {
      Mbarrier& landed = shared.ring.acquire(turn, sizeof(TileScales<kSide>));
      auto& scales = reinterpret_cast<TileScales<kSide>&>(shared.panels[turn++ % kStages]);
      tma_load_bytes(scales.rows, work.packed_left.scales + row, sizeof(scales.rows), landed);
      tma_load_bytes(scales.columns, work.packed_right.scales + column, sizeof(scales.columns),
                     landed);
    }
  }
  if constexpr (kSide > 1) shared.ring.drain(turn);
}

template <int kSide>
__device__ __forceinline__ void multiply_panels(Shared& shared, const Work& work,
                                                const Schedule& schedule) {
  const Output<float> output = work.output.by_rows();
  const int warp = warp_index() - kWarpgroupWarps;
  const int top = (blockIdx.x % kSide * kWarps + warp) * kSquareSide;
  const auto panel_of = [&](unsigned turn) {
    shared.ring.wait_until_full(turn);
    return shared.panels[turn % kStages];
  };
  const auto release = [&](unsigned turn) {
    __syncwarp();  // every lane has read the stage
    if constexpr (kSide == 1) {
      if (lane_index() == 0) shared.ring.release(turn);
    } else {
      if (lane_index() < kSide) shared.ring.release_at(turn, lane_index());
    }
  };
  // Warpgroups that wait for the same stage would share the tensor cores, finish together, and
  // leave them idle while both add. With two panels of B, they drift apart by themselves.
  const Turns<kSide == 1> turns(warp / kWarpgroupWarps);
  unsigned turn = 0;
  for (int index = blockIdx.x / kSide;; index += schedule.workers) {
    const Job job = schedule.job(index);
    if (job.empty()) return;
    if (job.whole()) prefetch_old<kSide * kPanelLines>(output, Fragment::at(job, top));
    float totals[kSide][kPanelSquares * kSquareSums] = {};
#pragma unroll 1
    for (int left = job.k_tiles; left > 0; --left, turn += 1 + kSide) {
      const auto a = panel_parts(panel_of(turn) + warp / kWarpgroupWarps * kWarpgroupBytes);
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel) {
        const auto b = panel_parts(panel_of(turn + 1 + panel));
        const auto on_read = [&] {
          if (panel == kSide - 1) release(turn);
          release(turn + 1 + panel);
        };
        turns.wait();
        add_three_products<__half>(totals[panel], a, b, on_read, 1, [&] { turns.hand_over(); });
      }
    }

    const Fragment fragment = Fragment::at(job, top);
    if (!job.whole()) {
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel) {
        store_part(totals[panel], work.slots, {kSide * kPanelLines, kSide * kPanelLines}, job.slot,
                   {top, panel * kPanelLines}, fragment.from_square(panel * kPanelSquares),
                   {output.rows, output.columns});
      }
      if (index + schedule.workers >= schedule.jobs) return;
    }
    // As an `else`, the epilogue would be laid out first, and a brief product would jump over it.
    if (index >= schedule.whole_tiles) continue;
    auto& [scales, of_warps] = *reinterpret_cast<LastStage<kSide>*>(panel_of(turn));
    unsigned failed = 0;
    // The panels take turns in the same registers, so that the second finds this code in the cache.
    auto& sums = totals[0];
#pragma unroll 1
    for (int panel = 0; panel < kSide; ++panel) {
      const Fragment part = fragment.from_square(panel * kPanelSquares);
      const LineScale* const rows = &scales.rows[warp * kSquareSide];
      const bool plain = unscale_if_plain(rows, scales.columns[panel], sums);
      const bool in_pairs = (output.alignment | output.columns) % 2 == 0;
      // The usual case has code of its own, as each jump over the rest misses the instruction
      // cache.
      if (__builtin_expect(plain && in_pairs && output.epilogue.only_scales, true)) {
        apply(sums, output, output.epilogue.alpha, part);
        store(sums, output, part);
      } else {
        const unsigned failed_here =
            plain ? 0 : unscale_and_judge(work, part, rows, scales.columns[panel], sums);
        if (failed_here != 0 && !defer(work, part, failed_here)) {
          failed |= failed_here << panel * kPanelSquares;
        }
        apply(sums, output, output.epilogue.alpha, part);
        if (in_pairs && failed_here == 0) {
          store(sums, output, part);
        } else {
          store_rows(sums, output, part, failed_here, of_warps[warp]);
        }
      }
#pragma unroll
      for (int i = 0; i < kPanelSquares * kSquareSums; ++i) sums[i] = totals[kSide - 1][i];
    }
    fence_async_proxy();  // the stage has been used before TMA overwrites it
    release(turn++);
    recompute_squares(work, fragment, failed);
  }
}

template <int kSide>
__global__ void __launch_bounds__(kThreads, 1) split_packed(const __grid_constant__ Work work) {
  warm(work);
  const Schedule& schedule = work.schedule;
  Shared& shared = *dynamic_shared<Shared>();
  if (threadIdx.x == 0) shared.ring.init(kSide * kWarps);
  cluster_sync();  // every block's barriers exist
  // The reducer gains by an early start. The kernel that redoes failures would end 4 to 8 us later.
  if (schedule.cut_tiles() > 0) let_next_grid_start();
  if (warpgroup_index() == 0) {
    shrink_registers<40>();
    if (threadIdx.x < kLanes && elect_one()) copy_panels<kSide>(shared, work, schedule);
  } else {
    grow_registers<232>();
    multiply_panels<kSide>(shared, work, schedule);
  }
}

}  // namespace

void launch_packed(const Work& work, Stream stream) {
  const unsigned side = work.schedule.order.tile.rows / kPanelLines;
  const Grid grid{.blocks = work.schedule.workers * side,
                  .threads = kThreads,
                  .shared_bytes = sizeof(Shared),
                  .cluster_blocks = side,
                  .overlaps_previous = true};
  launch_kernel(side == 1 ? split_packed<1> : split_packed<2>, grid, stream, work);
}

}  // namespace rungs::matmul::split
