// Multiplies packed FP16 parts.
//
// One thread copies panels into a ring: for each chunk, one of A and then one or two of B. Two
// warpgroups each run 64 lines of A against B's panels. While one adds a chunk's sums to its
// totals, the other keeps the tensor cores busy. Two blocks of a cluster share the reading of B.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "matmul/split/kernels.hpp"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/three_products.cuh"
#include "matmul/split/verdict.cuh"

namespace rungs::matmul::split {
namespace {

constexpr int kStages = 7;
constexpr int kStrips = kBlockRows / kStripRows;  // one for each multiplying warp
constexpr int kThreads = kWarpgroupThreads + kStrips * kLanes;
constexpr int kWarpgroupStrips = kWarpgroupThreads / kLanes;
constexpr int kWarpgroupBytes = panel_bytes(kWarpgroupStrips * kStripRows);
constexpr int kPanelPatches = kPanelLines / kPatchColumns;
static_assert(kBlockRows == kPanelLines);

// After a whole tile's last chunk, one stage carries the scales of its lines.
template <int kSide>
struct TileScales {
  LineScale rows[kBlockRows];
  LineScale columns[kSide][kPanelLines];
};

struct Shared {
  std::byte panels[kStages][kPanelBytes];
  StageRing<kStages> ring;
};

// A tile is kSide panels each way. Each block of the cluster takes one of A's, and all of B's.
template <int kSide>
__device__ __forceinline__ void copy_panels(Shared& shared, const Product& product,
                                            const std::byte* a, const std::byte* b,
                                            const Schedule& schedule) {
  constexpr int kPieceBytes = kPanelBytes / kSide;
  const int rank = blockIdx.x % kSide;
  const auto panel_of = [&](const std::byte* operand, Index panel_row, int chunk) {
    return operand + (panel_row * schedule.chunks + chunk) * kPanelBytes;
  };
  unsigned turn = 0;
  for (int step = 0;; ++step) {
    const Segment segment = schedule.segment(blockIdx.x / kSide, step);
    if (segment.empty()) break;
    const TilePlace place = schedule.order[segment.tile];
    const int a_row = place.down * kSide + rank;
    const int b_row = place.across * kSide;
#pragma unroll 1
    for (int chunk = segment.begin; chunk < segment.end; ++chunk) {
      tma_load_bytes(shared.panels[turn % kStages], panel_of(a, a_row, chunk), kPanelBytes,
                     shared.ring.acquire(turn, kPanelBytes));
      ++turn;
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel, ++turn) {
        Mbarrier& landed = shared.ring.acquire(turn, kPanelBytes);
        std::byte* const to = shared.panels[turn % kStages] + rank * kPieceBytes;
        const std::byte* const from = panel_of(b, b_row + panel, chunk) + rank * kPieceBytes;
        if constexpr (kSide == 1) {
          tma_load_bytes(to, from, kPieceBytes, landed);
        } else {
          tma_load_bytes_multicast(to, from, kPieceBytes, landed, (1 << kSide) - 1);
        }
      }
    }
    if (segment.tile < schedule.whole_tiles) {
      Mbarrier& landed = shared.ring.acquire(turn, sizeof(TileScales<kSide>));
      auto& scales = reinterpret_cast<TileScales<kSide>&>(shared.panels[turn++ % kStages]);
      tma_load_bytes(scales.rows, product.a.scales + a_row * kPanelLines, sizeof(scales.rows),
                     landed);
      tma_load_bytes(scales.columns, product.b.scales + b_row * kPanelLines, sizeof(scales.columns),
                     landed);
    }
  }
  if constexpr (kSide > 1) shared.ring.drain(turn);
}

template <int kSide>
__device__ __forceinline__ void multiply_panels(Shared& shared, const Product& product,
                                                const Schedule& schedule, float* partials) {
  __builtin_assume(product.column_stride == 1);
  const int warp = warp_index() - kWarpgroupStrips;
  const int strip_in_tile = blockIdx.x % kSide * kStrips + warp;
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
  unsigned turn = 0;
  for (int step = 0;; ++step) {
    const Segment segment = schedule.segment(blockIdx.x / kSide, step);
    if (segment.empty()) return;
    float totals[kSide][kPanelPatches * kPatchSums] = {};
#pragma unroll 1
    for (int chunk = segment.begin; chunk < segment.end; ++chunk, turn += 1 + kSide) {
      const PanelParts a(panel_of(turn) + warp / kWarpgroupStrips * kWarpgroupBytes);
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel) {
        add_three_products<__half>(totals[panel], a, PanelParts(panel_of(turn + 1 + panel)), [&] {
          if (panel == kSide - 1) release(turn);
          release(turn + 1 + panel);
        });
      }
    }

    if (segment.tile >= schedule.whole_tiles) {
      auto* const tile = reinterpret_cast<float4*>(
          partials + schedule.partial_offset(blockIdx.x / kSide, segment.tile));
#pragma unroll
      for (int panel = 0; panel < kSide; ++panel) {
        store_partial(
            tile + partial_index(strip_in_tile, panel * kPanelPatches, kSide * kPanelLines),
            totals[panel]);
      }
      continue;
    }
    const TilePlace place = schedule.order[segment.tile];
    const Strip strip{place.down * kSide * kPanelLines + strip_in_tile * kStripRows,
                      place.across * kSide * kPanelLines};
    const auto& scales = *reinterpret_cast<const TileScales<kSide>*>(panel_of(turn));
    unsigned failed = 0;
#pragma unroll
    for (int panel = 0; panel < kSide; ++panel) {
      const Strip part = strip.from_patch(panel * kPanelPatches);
      const LineScale* const rows = &scales.rows[warp * kStripRows];
      const unsigned failed_here =
          unscale_if_plain(rows, scales.columns[panel], totals[panel])
              ? 0
              : unscale_and_judge(product, part, rows, scales.columns[panel], totals[panel]);
      store_strip(product, part, totals[panel], failed_here);
      failed |= failed_here << panel * kPanelPatches;
    }
    fence_async_proxy();  // the scales have been read before TMA overwrites them
    release(turn++);
    recompute_patches(product, strip, failed);
  }
}

template <int kSide>
__global__ void __launch_bounds__(kThreads, 1)
    split_packed(const __grid_constant__ Product product, const std::byte* a, const std::byte* b,
                 const __grid_constant__ Schedule schedule, float* partials) {
  Shared& shared = *dynamic_shared<Shared>();
  if (threadIdx.x == 0) shared.ring.init(kSide * kStrips);
  cluster_sync();  // every block's barriers exist
  wait_for_previous_grid();
  let_next_grid_start();
  if (warpgroup_index() == 0) {
    shrink_registers<40>();
    if (threadIdx.x < kLanes && elect_one()) copy_panels<kSide>(shared, product, a, b, schedule);
  } else {
    grow_registers<232>();
    multiply_panels<kSide>(shared, product, schedule, partials);
  }
}

}  // namespace

void launch_packed(const Product& product, Packed a, Packed b, const Schedule& schedule,
                   float* partials, Stream stream) {
  const unsigned side = schedule.shape.rows / kPanelLines;
  const Grid grid{.blocks = schedule.blocks * side,
                  .threads = kThreads,
                  .shared_bytes = sizeof(Shared),
                  .cluster_blocks = side,
                  .overlaps_previous = true};
  launch_kernel(side == 1 ? split_packed<1> : split_packed<2>, grid, stream, product, a.panels,
                b.panels, schedule, partials);
}

}  // namespace rungs::matmul::split
