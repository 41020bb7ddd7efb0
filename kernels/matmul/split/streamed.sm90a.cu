// Splits the operands into TF32 parts as they arrive, and multiplies those.
//
// TF32 runs at half FP16's rate but needs no scale, so no pass over the operands comes first. That
// wins where an operand is used only once or twice, and on small problems. One warpgroup fetches
// raw chunks, one splits B's into a panel, and two split A's in their registers and multiply.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "common/mma.cuh"
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "matmul/split/raw_tile.cuh"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/three_products.cuh"
#include "matmul/split/verdict.cuh"

namespace rungs::matmul::split {
namespace {

constexpr int kStrips = kBlockRows / kStripRows;  // one for each multiplying warp
constexpr int kMultiplyingThreads = kStrips * kLanes;
constexpr int kThreads = 2 * kWarpgroupThreads + kMultiplyingThreads;
constexpr int kUnitValues = kUnitBytes / sizeof(float);
constexpr int kPanelStages = 3;
static_assert(kStreamedChunk == kChunkUnits * kUnitValues);

template <int kColumns>
struct Shared {
  static constexpr int kRawStages = kColumns == 128 ? 4 : 6;
  RawTile<kBlockRows> a[kRawStages];
  RawTile<kColumns> b[kRawStages];
  std::byte panels[kPanelStages][panel_bytes(kColumns)];
  StageRing<kRawStages> raw_ring;
  StageRing<kPanelStages> panel_ring;
};

template <int kColumns>
__device__ __forceinline__ void fetch_chunks(Shared<kColumns>& shared, const Product& product,
                                             const Schedule& schedule) {
  unsigned turn = 0;
  for (int step = 0;; ++step) {
    const Segment segment = schedule.segment(blockIdx.x, step);
    if (segment.empty()) break;
    const TilePlace place = schedule.order[segment.tile];
#pragma unroll 1
    for (int chunk = segment.begin; chunk < segment.end; ++chunk, ++turn) {
      Mbarrier& landed = shared.raw_ring.acquire(turn);
      const int stage = turn % shared.kRawStages;
      const int start = chunk * kStreamedChunk;
      shared.b[stage].fetch(product.b, place.across * kColumns, start, product.depth);
      shared.a[stage].fetch(product.a, place.down * kBlockRows, start, product.depth);
      landed.arrive_after_copies();
    }
  }
  commit_copies();
  wait_for_copies<0>();  // a thread outlives its copies
}

template <int kColumns>
__device__ __forceinline__ void split_chunks_of_b(Shared<kColumns>& shared, bool along_depth,
                                                  const Schedule& schedule) {
  constexpr int kLineThreads = kWarpgroupThreads / kColumns;
  constexpr int kUnits = kChunkUnits / kLineThreads;
  const unsigned line = threadIdx.x % kColumns;
  const unsigned first_unit = threadIdx.x % kWarpgroupThreads / kColumns * kUnits;
  unsigned turns = 0;
  for (int step = 0;; ++step) {
    const Segment segment = schedule.segment(blockIdx.x, step);
    if (segment.empty()) break;
    turns += segment.end - segment.begin;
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
      const Parts x = split_to_tf32(units[i].x);
      const Parts y = split_to_tf32(units[i].y);
      const Parts z = split_to_tf32(units[i].z);
      const Parts w = split_to_tf32(units[i].w);
      std::byte* const high =
          shared.panels[turn % kPanelStages] + high_offset(line, first_unit + i);
      *reinterpret_cast<uint4*>(high) = {x.high, y.high, z.high, w.high};
      *reinterpret_cast<uint4*>(high + kLowOffset) = {x.low, y.low, z.low, w.low};
    }
    fence_async_proxy();
    written.arrive();
  }
}

__device__ __forceinline__ void split_strip(HeldParts& a, const RawTile<kBlockRows>& raw,
                                            bool along_depth, int strip) {
  const unsigned top = strip * kStripRows;
  const unsigned lane = lane_index();
  std::uint32_t bits[kChunkSteps][4];
  if (along_depth) {
#pragma unroll
    for (int step = 0; step < kChunkSteps; ++step) {
      const unsigned depth = (2 * step + lane / 16) * kUnitValues;
      load_matrices(bits[step], &raw.values[raw.index<true>(top + lane % 16, depth)]);
    }
  } else {
#pragma unroll
    for (int i = 0; i < 4 * kChunkSteps; ++i) {
      const unsigned first = raw.index<false>(top + lane / 4 + i % 2 * 8, lane % 4);
      bits[i / 4][i % 4] = __float_as_uint(raw.values[first + i / 2 * kUnitValues * kBlockRows]);
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * kChunkSteps; ++i) {
    Parts parts = split_to_tf32(__uint_as_float(bits[i / 4][i % 4]));
    // The compiler must not put this off until between the tensor cores' instructions.
    asm volatile("" : "+r"(parts.high), "+r"(parts.low));
    a.highs[i / 4][i % 4] = parts.high;
    a.lows[i / 4][i % 4] = parts.low;
  }
}

template <int kColumns>
__device__ __forceinline__ void multiply_chunks(Shared<kColumns>& shared, const Product& product,
                                                const Schedule& schedule, float* partials) {
  const int strip_in_tile = warp_index() - 2 * kWarpgroupThreads / kLanes;
  unsigned turn = 0;
  for (int step = 0;; ++step) {
    const Segment segment = schedule.segment(blockIdx.x, step);
    if (segment.empty()) return;
    float totals[kColumns / kPatchColumns * kPatchSums] = {};
#pragma unroll 1
    for (int chunk = segment.begin; chunk < segment.end; ++chunk, ++turn) {
      HeldParts a;
      shared.raw_ring.wait_until_full(turn);
      split_strip(a, shared.a[turn % shared.kRawStages], product.a.runs_along_depth(),
                  strip_in_tile);
      shared.raw_ring.release(turn);
      shared.panel_ring.wait_until_full(turn);
      add_three_products<float>(totals, a, PanelParts(shared.panels[turn % kPanelStages]),
                                [&] { shared.panel_ring.release(turn); });
    }

    if (segment.tile >= schedule.whole_tiles) {
      auto* const tile =
          reinterpret_cast<float4*>(partials + schedule.partial_offset(blockIdx.x, segment.tile));
      store_partial(tile + partial_index(strip_in_tile, 0, kColumns), totals);
      continue;
    }
    const TilePlace place = schedule.order[segment.tile];
    const Strip strip{place.down * kBlockRows + strip_in_tile * kStripRows,
                      place.across * kColumns};
    const unsigned failed = judge(totals);
    store_strip(product, strip, totals, failed);
    recompute_patches(product, strip, failed);
  }
}

template <int kColumns>
__global__ void __launch_bounds__(kThreads, 1)
    split_streamed(const __grid_constant__ Product product,
                   const __grid_constant__ Schedule schedule, float* partials) {
  auto& shared = *dynamic_shared<Shared<kColumns>>();
  // Every thread arrives for itself. That costs nothing here, and racecheck can follow it.
  if (threadIdx.x == 0) {
    shared.raw_ring.init(kWarpgroupThreads + kMultiplyingThreads, kWarpgroupThreads);
  }
  if (threadIdx.x == kLanes) shared.panel_ring.init(kMultiplyingThreads, kWarpgroupThreads);
  __syncthreads();  // the barriers exist
  let_next_grid_start();
  const int warpgroup = warpgroup_index();
  if (warpgroup == 0) {
    shrink_registers<96>();
    fetch_chunks(shared, product, schedule);
  } else if (warpgroup == 1) {
    shrink_registers<64>();
    split_chunks_of_b(shared, product.b.runs_along_depth(), schedule);
  } else {
    grow_registers<176>();
    multiply_chunks(shared, product, schedule, partials);
  }
}

template <int kColumns>
void launch(const Product& product, const Schedule& schedule, float* partials, Stream stream) {
  launch_kernel(split_streamed<kColumns>,
                {dim3(schedule.blocks), kThreads, sizeof(Shared<kColumns>)}, stream, product,
                schedule, partials);
}

}  // namespace

void launch_streamed(const Product& product, const Schedule& schedule, float* partials,
                     Stream stream) {
  const int columns = schedule.shape.columns;
  const auto launcher = columns == 16   ? launch<16>
                        : columns == 32 ? launch<32>
                        : columns == 64 ? launch<64>
                                        : launch<128>;
  launcher(product, schedule, partials, stream);
}

}  // namespace rungs::matmul::split
