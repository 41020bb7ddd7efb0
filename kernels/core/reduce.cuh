// Adds up the parts of the tiles that a schedule cut along K, always in the same order.
//
// A layout says how a part lies in its slot. A finishing step has the result's extent() and the
// kBlocksPerSm that its registers allow. A whole warp calls its start(square), whose loads overlap
// those of the parts, and gives the square's totals to the function that it returns.
#pragma once

#include "common/grid_dependency.cuh"
#include "common/warpgroup.cuh"
#include "core/epilogue.cuh"
#include "core/parameters.cuh"

namespace rungs::core {

constexpr int kSquareVectors = kSquareSide * kSquareSide / 4;
constexpr int kReducingWarps = 8;

// As float4; CUDA's double4 changes its alignment between versions.
struct alignas(16) FourDoubles {
  double x, y, z, w;

  __device__ void operator+=(FourDoubles part) {
    *this = {x + part.x, y + part.y, z + part.z, w + part.w};
  }
};

// Square after square, as they lie in registers: each half of one is 512 contiguous bytes. Only
// what lies inside the result need be written.
struct InFragments {
  using Four = float4;
  bool gathered = false;  // they have gathered_rows

  __device__ RowPair rows(int top) const {
    if (!gathered) return natural_rows(lane_index()) + top;
    return gathered_rows((top & 63) * 2 + lane_index()) + (top & ~63);
  }
  // In vectors. `square` is counted from the tile's corner.
  __device__ static int offset(Tile tile, Corner square, int half) {
    return ((square.row * tile.columns + square.column * kSquareSide) >> 2) + half * kLanes +
           lane_index();
  }
};

// As a row-major tile. A half is then four neighbours in a row.
struct InRows {
  using Four = float4;

  __device__ static RowPair rows(int top) { return natural_rows(lane_index()) + top; }
  __device__ static int offset(Tile tile, Corner square, int half) {
    return (rows(square.row + 8 * half).first * tile.columns + square.column) / 4 +
           lane_index() % 4;
  }
};

struct DoublesInRows : InRows {
  using Four = FourDoubles;
};

// A warp writes its fragment, which starts at `first` in the job's tile, for InFragments.
template <int kCount>
__device__ __forceinline__ void store_part(const float (&sums)[kCount], void* slots, Tile tile,
                                           int slot, Corner first, Fragment fragment, Tile extent) {
  float4* squares = static_cast<float4*>(slots) + Index{slot} * (tile.area() / 4) +
                    InFragments::offset(tile, first, 0);
#pragma unroll
  for (int square = 0; square < kCount / kSquareSums; ++square, squares += kSquareVectors) {
    if (square * kSquareSide >= extent.columns - fragment.left) break;
    if (fragment.rows.first < extent.rows) squares[0] = half_square(sums, square, 0);
    if (fragment.rows.second < extent.rows) squares[kLanes] = half_square(sums, square, 1);
  }
}

// Where a job's sums go, for InRows: its tile of the result, or a slot described as if it were one.
template <class Out>
struct Destination {
  __device__ Destination(const Output<Out>& result, void* slots, Tile tile, const Job& job)
      : output(result.by_rows()) {
    output.data = output.at(job.batch, job.corner.row, job.corner.column);
    output.rows -= job.corner.row;
    output.columns -= job.corner.column;
    if (output.epilogue.bias) output.epilogue.bias += job.corner.column;
    if (job.whole()) return;
    output = {static_cast<Out*>(slots) + job.slot * tile.area(),
              tile.columns,
              0,
              tile.rows,
              tile.columns,
              4};
  }

  // for_each_quad(visit) calls visit(row, column, sums) for each of the thread's runs of four.
  template <class ForEachQuad>
  __device__ __forceinline__ void finish_quads(ForEachQuad for_each_quad) const {
    const float alpha = output.epilogue.alpha;
    // The usual case has code of its own, as each jump over the rest misses the instruction cache.
    if (output.epilogue.only_scales && (output.alignment | output.columns) % 4 == 0) {
      for_each_quad([&](int row, int column, const float* sums) {
        const float4 quad{alpha * sums[0], alpha * sums[1], alpha * sums[2], alpha * sums[3]};
        auto* const to = reinterpret_cast<float4*>(output.at(0, row, column));
        if (row < output.rows && column < output.columns) *to = quad;
      });
      return;
    }
    for_each_quad([&](int row, int column, const float* sums) {
      finish({sums[0], sums[1], sums[2], sums[3]}, output, alpha, Run{0, row, column});
    });
  }

  Output<Out> output;
};

// The usual finishing step: the epilogue, and nothing else.
template <class Out, class Layout>
struct ToOutput {
  static constexpr int kBlocksPerSm = sizeof(Out) == sizeof(double) ? 2 : 4;
  Output<Out> output;

  RUNGS_HOST_DEVICE Tile extent() const { return {output.rows, output.columns}; }

  __device__ __forceinline__ auto start(Fragment square) const {
    return [this, square](const typename Layout::Four(&halves)[2]) {
      const auto factor = output.epilogue.factor();
      if constexpr (std::is_same_v<Layout, InFragments>) {
        finish_square(halves, output, factor, square);
      } else {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const auto [x, y, z, w] = halves[half];
          finish({x, y, z, w}, output, factor,
                 Run{square.batch, square.row(2 * half), square.left + lane_index() % 4 * 4});
        }
      }
    };
  }
};

template <class Layout, class Finish>
struct Reduction {
  const typename Layout::Four* slots;
  Divisor squares_across;
  Layout layout;
  Schedule schedule;
  Finish finish;
};

template <class Layout, class Finish>
constexpr int kPartsAtOnce = (Finish::kBlocksPerSm > 2 ? 64 : 128) / sizeof(typename Layout::Four);

// The grid's y is the cut tile. kWays warps share a square, and each adds every kWays-th part.
template <class Layout, class Finish, bool kOverlaps, int kWays>
static __global__ void __launch_bounds__(kLanes* kReducingWarps, Finish::kBlocksPerSm)
    reduce_parts(const __grid_constant__ Reduction<Layout, Finish> r) {
  using Four = typename Layout::Four;
  constexpr int kAtOnce = kPartsAtOnce<Layout, Finish>;
  warm(r);
  const unsigned warp = warp_index();
  const int index = (blockIdx.x * kReducingWarps + warp) / kWays;
  const Corner square{index / r.squares_across * kSquareSide,
                      index % r.squares_across * kSquareSide};
  const Tile tile = r.schedule.order.tile;
  const Place place = r.schedule.order.place(r.schedule.whole_tiles + blockIdx.y);
  const Fragment fragment{place.batch, r.layout.rows(square.row) + place.corner.row,
                          place.corner.column + square.column};
  const Tile extent = r.finish.extent();
  if (square.row >= tile.rows || fragment.left >= extent.columns) return;
  const bool inside[] = {fragment.rows.first < extent.rows, fragment.rows.second < extent.rows};
  const Slots slots = r.schedule.slots_of(blockIdx.y);
  const int stride = slots.stride * (tile.area() >> 2);
  const Four* next = r.slots + Index{slots.first} * (tile.area() >> 2) +
                     warp % kWays * Index{stride} + Layout::offset(tile, square, 0);
  const int second_half = Layout::offset(tile, {}, 1) - Layout::offset(tile, {}, 0);

  if constexpr (kOverlaps) wait_for_previous_grid();
  const auto finish_totals = r.finish.start(fragment);
  Four totals[2] = {};
  int left = slots.count - warp % kWays;
  const auto add_some = [&]<int kParts>(Four(&&batch)[kParts][2]) {  // all are in flight at once
#pragma unroll
    for (int part = 0; part < kParts; ++part, left -= kWays, next += kWays * Index{stride}) {
      if (left > 0 && inside[0]) batch[part][0] = next[0];
      if (left > 0 && inside[1]) batch[part][1] = next[second_half];
    }
#pragma unroll
    for (int i = 0; i < 2 * kParts; ++i) totals[i % 2] += batch[i / 2][i % 2];
  };
  // Few parts mean many squares, and then each instruction counts.
  if (kWays == 1 && left <= 2) add_some.template operator()<2>({});
#pragma unroll 1
  while (left > 0) add_some.template operator()<kAtOnce>({});  // NOLINT(bugprone-infinite-loop)

  if constexpr (kWays > 1) {
    static_assert(kWays == kReducingWarps);
    __shared__ Four subtotals[kWays][2][kLanes];
    for (int half = 0; half < 2; ++half) subtotals[warp][half][lane_index()] = totals[half];
    __syncthreads();  // every warp's subtotal is there
    if (warp > 0) return;
#pragma unroll
    for (int i = 2; i < 2 * kWays; ++i) totals[i % 2] += subtotals[i / 2][i % 2][lane_index()];
  }
  finish_totals(totals);
}

// kOverlaps needs sm_90. It is static because files for several architectures instantiate it.
template <bool kOverlaps, class Layout, class Finish>
static void launch_reduction(const void* slots, const Schedule& schedule, Layout layout,
                             const Finish& finish, Stream stream) {
  if (schedule.cut_tiles() == 0) return;
  const Tile tile = schedule.order.tile;
  const int down = round_up(std::min(tile.rows, finish.extent().rows), 32) / kSquareSide;
  const int across = ceil_div(std::min(tile.columns, finish.extent().columns), kSquareSide);
  const int parts = schedule.slots_of(0).count;
  const auto trips_to_l2 = [&](int ways) {
    const int warps_at_once = current_gpu().multiprocessors * Finish::kBlocksPerSm * kReducingWarps;
    return ceil_div(down * across * schedule.cut_tiles() * ways, warps_at_once) *
           ceil_div(parts, ways * kPartsAtOnce<Layout, Finish>);
  };
  const bool many_parts = parts > kReducingWarps && trips_to_l2(kReducingWarps) < trips_to_l2(1);
  const dim3 blocks(ceil_div(down * across, many_parts ? 1 : kReducingWarps), schedule.cut_tiles());
  launch_kernel(
      many_parts ? reduce_parts<Layout, Finish, kOverlaps, kReducingWarps>
                 : reduce_parts<Layout, Finish, kOverlaps, 1>,
      Grid{.blocks = blocks, .threads = kLanes * kReducingWarps, .overlaps_previous = kOverlaps},
      stream,
      Reduction<Layout, Finish>{static_cast<const typename Layout::Four*>(slots), Divisor(across),
                                layout, schedule, finish});
}

template <bool kOverlaps, class Layout, class Out>
static void launch_reduction(const void* slots, const Schedule& schedule, Layout layout,
                             const Output<Out>& output, Stream stream) {
  launch_reduction<kOverlaps>(slots, schedule, layout, ToOutput<Out, Layout>{output}, stream);
}

}  // namespace rungs::core
