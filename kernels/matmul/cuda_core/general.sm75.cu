// FP32 matmul on CUDA cores for every size, alignment and transpose, on every card.
#include "core/reduce.cuh"
#include "matmul/cuda_core/kernels.hpp"
#include "matmul/f32/outer_product.cuh"
#include "matmul/f32/warp_tile.cuh"

namespace rungs::matmul::cuda_core {
namespace {

using namespace core;
using f32::kQuad;

constexpr int kThreads = 256;
constexpr int kBlocksPerSm = 2;
constexpr int kMostSplits = 128;
// Rounding error grows with the length of a chain of additions, so each K tile is summed from
// zero and then added to the total. A small tile has the registers to do so with each group too.
constexpr int kKTile = 128;
constexpr int kGroup = 16;

constexpr Tile kLarge{128, 128};
constexpr Tile kSmall{64, 64};
constexpr Tile kTall{128, 32};
constexpr Tile kWide{32, 128};

// An operand in the form that the ladder's loads take.
struct Stored {
  Stored(const Operand<float>& operand, int depth)
      : first{operand.data, operand.leading(), operand.k_major() ? operand.lines : depth,
              operand.k_major() ? depth : operand.lines},
        batch_stride(operand.batch_stride),
        along_depth(operand.k_major()) {}

  f32::Operand first;
  Index batch_stride;
  bool along_depth;
};

struct Work {
  Stored left;
  Stored right;
  int depth;
  Schedule schedule;
  Output<float> output;
  void* slots;
};

// Stages a tile of kTile rows of A, or columns of B, as [depth][kTile], however it is stored.
template <int kTile, int BK>
class Stager {
 public:
  __device__ Stager(const Stored& stored, int batch)
      : operand_(stored.first), along_depth_(stored.along_depth) {
    operand_.data += batch * stored.batch_stride;
  }

  __device__ void load(Index first, Index start) {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      const Index along_size = first + offset(q);
      const Index along_depth = start + depth(q);
      operand_.load_quad(quads_[q], along_depth_ ? along_size : along_depth,
                         along_depth_ ? along_depth : along_size);
    }
  }

  __device__ void store(float (&tile)[BK][kTile + kQuad]) const {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      if (along_depth_) {
#pragma unroll
        for (int i = 0; i < kQuad; ++i) tile[depth(q) + i][offset(q)] = quads_[q][i];
      } else {
        f32::copy_quad(&tile[depth(q)][offset(q)], quads_[q]);
      }
    }
  }

 private:
  static constexpr int kQuads = kTile * BK / kQuad / kThreads;

  __device__ static unsigned value(int q) { return (q * kThreads + threadIdx.x) * kQuad; }
  __device__ int offset(int q) const { return along_depth_ ? value(q) / BK : value(q) % kTile; }
  __device__ int depth(int q) const { return along_depth_ ? value(q) % BK : value(q) / kTile; }

  alignas(float4) float quads_[kQuads][kQuad];
  f32::Operand operand_;
  bool along_depth_;  // neighbours in memory are neighbours in K
};

template <int BM, int BN, bool kIsLarge = (BM == kLarge.rows && BN == kLarge.columns)>
__global__ void __launch_bounds__(kThreads, kIsLarge ? 1 : kBlocksPerSm)
    general(const __grid_constant__ Work work) {
  warm(work);
  const auto& [left, right, total_depth, schedule, output, slots] = work;
  constexpr int BK = kIsLarge ? kGroup : 2 * kGroup;
  constexpr int T = kIsLarge ? 8 : 4;
  using Tiling = f32::WarpTiling<BM, BN, T, T>;
  static_assert(Tiling::kThreads == kThreads && kKTile % BK == 0);
  __shared__ __align__(16) float a_tiles[2][BK][BM + kQuad];
  __shared__ __align__(16) float b_tiles[2][BK][BN + kQuad];
  const auto add = [](float(&to)[T][T], const float(&from)[T][T]) {
#pragma unroll
    for (int i = 0; i < T * T; ++i) to[i / T][i % T] += from[i / T][i % T];
  };

  const Job job = schedule.job_without_stream_k(blockIdx.x);
  const Corner corner = job.corner;
  Stager<BM, BK> a(left, job.batch);
  Stager<BN, BK> b(right, job.batch);
  const Index begin = Index{job.first_k_tile} * kKTile;
  const Index end = min(begin + Index{job.k_tiles} * kKTile, Index{total_depth});
  a.load(corner.row, begin);
  b.load(corner.column, begin);

  float totals[T][T] = {};
  int buffer = 0;
  for (Index start = begin; start < end;) {
    float sums[T][T] = {};
#pragma unroll 1
    for (int step = 0; step < kKTile / BK && start < end; ++step, start += BK, buffer ^= 1) {
      a.store(a_tiles[buffer]);
      b.store(b_tiles[buffer]);
      __syncthreads();  // this buffer is whole, and all have finished reading the other
      if (start + BK < end) {
        a.load(corner.row, start + BK);
        b.load(corner.column, start + BK);
      }
#pragma unroll
      for (int first = 0; first < BK; first += kGroup) {
        if (first > 0 && start + first >= end) break;
        float group[T][T] = {};
#pragma unroll
        for (int depth = first; depth < first + kGroup; ++depth) {
          const auto fragments = Tiling::read(a_tiles[buffer][depth], b_tiles[buffer][depth]);
          f32::add_outer_product(kIsLarge ? sums : group, fragments.a, fragments.b);
        }
        if (!kIsLarge) add(sums, group);
      }
    }
    add(totals, sums);
  }
  const int index =
      afresh<int>(blockIdx.x);  // the job is worked out again, or its registers would spill
  const Destination destination(output, slots, {BM, BN}, schedule.job_without_stream_k(index));
  destination.finish_quads([&](auto visit) {
#pragma unroll
    for (int i = 0; i < T * T; i += kQuad) {
      visit(Tiling::row(i / T), Tiling::column(i % T), &totals[i / T][i % T]);
    }
  });
}

Schedule schedule_of(const Args& args, bool may_split) {
  const int multiprocessors = current_gpu().multiprocessors;
  const auto order = [&](Tile tile) { return TileOrder(args.batch, args.m, args.n, tile); };
  const int k_tiles = ceil_div(args.k, kKTile);
  // The large tile is the faster, unless its waves would leave a quarter of the card idle.
  const Index covered = round_up(order(kLarge).count, multiprocessors) * kLarge.area();
  if (Index{args.m} * args.n * args.batch >= covered / 4 * 3) return {order(kLarge), k_tiles, 1};
  // The three have the same area. A narrow one pays once the square ones would fill the card.
  const TileOrder tiles = order(order(kSmall).count <= multiprocessors ? kSmall
                                : args.n <= kTall.columns              ? kTall
                                : args.m <= kWide.rows                 ? kWide
                                                                       : kSmall);
  const int room = may_split ? kBlocksPerSm * multiprocessors / tiles.count : 1;
  const int splits = ceil_div(k_tiles, ceil_div(k_tiles, std::clamp(room, 1, kMostSplits)));
  return Schedule::split_k(tiles, k_tiles, 1, tiles.count, splits);
}

void launch(const Args& args, Stream stream) {
  const Product<F32> product = product_of(args);
  if (launch_if_no_product(product, stream)) return;
  const Schedule schedule = schedule_of(args, args.workspace != nullptr);
  const Tile tile = schedule.order.tile;
  const auto kernel = tile == kLarge  ? general<kLarge.rows, kLarge.columns>
                      : tile == kTall ? general<kTall.rows, kTall.columns>
                      : tile == kWide ? general<kWide.rows, kWide.columns>
                                      : general<kSmall.rows, kSmall.columns>;
  launch_kernel(kernel, Grid{dim3(schedule.jobs), kThreads}, stream,
                Work{{product.left, args.k},
                     {product.right, args.k},
                     args.k,
                     schedule,
                     product.output,
                     args.workspace});
  launch_reduction<false>(args.workspace, schedule, InRows{}, product.output, stream);
}

}  // namespace

const f32::Rung kGeneral{
    .launch = launch,
    .workspace_bytes = [](const Args& args) { return schedule_of(args, true).slot_bytes(); },
    .features = kBatch | kBias | kActivation};

}  // namespace rungs::matmul::cuda_core
