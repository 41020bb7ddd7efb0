#include "matmul/f32/general.cuh"

#include <algorithm>

#include "matmul/f32/outer_product.cuh"
#include "matmul/f32/staging.cuh"
#include "matmul/f32/warp_tile.cuh"

namespace rungs::matmul::f32 {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerSm = 2;
constexpr int kMostSlices = 128;
// Rounding error grows with the length of a chain of additions, so each stretch of K is summed from
// zero and then added to the total. A small tile has the registers to do so with each group too.
constexpr int kStretch = 128;
constexpr int kGroup = 16;

struct Tile {
  int rows;
  int columns;

  constexpr bool operator==(const Tile&) const = default;
};
constexpr Tile kLarge{128, 128};
constexpr Tile kSmall{64, 64};
constexpr Tile kTall{128, 32};
constexpr Tile kWide{32, 128};

// The work is `tiles` tiles of C, times `slices` slices of K.
struct Plan {
  Tile tile;
  Index tiles;
  int slices;
  Index slice_depth;
};

// Stages a tile of kTile rows of A, or columns of B, as [depth][kTile], however it is stored.
template <int kTile, int BK>
class Stager {
 public:
  __device__ Stager(const float* data, Index leading_dimension, Index size, Index depth,
                    bool along_depth)
      : operand_{data, leading_dimension, along_depth ? size : depth, along_depth ? depth : size},
        along_depth_(along_depth) {}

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
        copy_quad(&tile[depth(q)][offset(q)], quads_[q]);
      }
    }
  }

 private:
  static constexpr int kQuads = kTile * BK / kQuad / kThreads;

  __device__ static unsigned value(int q) { return (q * kThreads + threadIdx.x) * kQuad; }
  __device__ int offset(int q) const { return along_depth_ ? value(q) / BK : value(q) % kTile; }
  __device__ int depth(int q) const { return along_depth_ ? value(q) % BK : value(q) / kTile; }

  alignas(float4) float quads_[kQuads][kQuad];
  Operand operand_;
  bool along_depth_;  // neighbours in memory are neighbours in K
};

// Where a slice's sums go: to C, or to the slice's own m x n matrix in the workspace.
__device__ Args destination(Args args, const Plan& plan, Index slice) {
  if (plan.slices > 1) {
    args.c = static_cast<float*>(args.workspace) + slice * args.m * args.n;
    args.ldc = args.n;
    args.alpha = 1;
    args.beta = 0;
  }
  return args;
}

template <int BM, int BN, bool kIsLarge = (BM == kLarge.rows && BN == kLarge.columns)>
__global__ void __launch_bounds__(kThreads, kIsLarge ? 1 : kBlocksPerSm)
    general(Args args, Plan plan) {
  constexpr int BK = kIsLarge ? kGroup : 2 * kGroup;
  constexpr int T = kIsLarge ? 8 : 4;
  using Tiling = WarpTiling<BM, BN, T, T>;
  static_assert(Tiling::kThreads == kThreads && kStretch % BK == 0);
  __shared__ __align__(16) float a_tiles[2][BK][BM + kQuad];
  __shared__ __align__(16) float b_tiles[2][BK][BN + kQuad];
  const auto add = [](float(&to)[T][T], const float(&from)[T][T]) {
#pragma unroll
    for (int i = 0; i < T * T; ++i) to[i / T][i % T] += from[i / T][i % T];
  };

  Stager<BM, BK> a(args.a, args.lda, args.m, args.k, !args.transpose_a);
  Stager<BN, BK> b(args.b, args.ldb, args.n, args.k, args.transpose_b);
  const Position corner = tile_corner(args, BM, BN);
  const Index begin = blockIdx.y * plan.slice_depth;
  const Index end = blockIdx.y + 1 < gridDim.y ? begin + plan.slice_depth : args.k;
  a.load(corner.row, begin);
  b.load(corner.column, begin);

  float totals[T][T] = {};
  int buffer = 0;
  for (Index start = begin; start < end;) {
    float sums[T][T] = {};
#pragma unroll 1
    for (int step = 0; step < kStretch / BK && start < end; ++step, start += BK, buffer ^= 1) {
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
          add_outer_product(kIsLarge ? sums : group, fragments.a, fragments.b);
        }
        if (!kIsLarge) add(sums, group);
      }
    }
    add(totals, sums);
  }
  Tiling::store(destination(args, plan, blockIdx.y), corner, totals);
}

__global__ void general_add_slices(Args args, int slices) {
  const auto* partial = static_cast<const float*>(args.workspace);
  const int elements = args.m * args.n;  // only small outputs are sliced
  const int at = blockIdx.x * kThreads + threadIdx.x;
  if (at >= elements) return;
  float sum = 0;
#pragma unroll 16
  for (int slice = 0; slice < slices; ++slice) sum += partial[Index{slice} * elements + at];
  store_inside(args, at / args.n, at % args.n, sum);
}

Plan make_plan(const Args& args, int multiprocessors, bool may_slice) {
  const auto tiles = [&](Tile tile) {
    return ceil_div(args.m, tile.rows) * ceil_div(args.n, tile.columns);
  };
  // The large tile is the faster, unless its waves would leave a quarter of the card idle.
  const Index covered = round_up(tiles(kLarge), multiprocessors) * kLarge.rows * kLarge.columns;
  if (Index{args.m} * args.n >= covered / 4 * 3) return {kLarge, tiles(kLarge), 1, args.k};
  // The three have the same area. A narrow one pays once the square ones would fill the card.
  const Tile tile = tiles(kSmall) <= multiprocessors ? kSmall
                    : args.n <= kTall.columns        ? kTall
                    : args.m <= kWide.rows           ? kWide
                                                     : kSmall;
  const Index room = may_slice ? kBlocksPerSm * multiprocessors / tiles(tile) : 1;
  const Index wanted = std::clamp<Index>(room, 1, kMostSlices);
  const Index depth = round_up(ceil_div(args.k, wanted), kStretch);
  return {tile, tiles(tile), static_cast<int>(ceil_div(args.k, depth)), depth};
}

}  // namespace

std::size_t general_workspace_bytes(const Args& args) {
  const Plan plan = make_plan(args, current_gpu().multiprocessors, true);
  return plan.slices > 1 ? sizeof(float) * plan.slices * args.m * args.n : 0;
}

void launch_general(const Args& args, Stream stream) {
  const Plan plan = make_plan(args, current_gpu().multiprocessors, args.workspace != nullptr);
  const auto kernel = plan.tile == kLarge  ? general<kLarge.rows, kLarge.columns>
                      : plan.tile == kTall ? general<kTall.rows, kTall.columns>
                      : plan.tile == kWide ? general<kWide.rows, kWide.columns>
                                           : general<kSmall.rows, kSmall.columns>;
  launch_kernel(kernel, Grid{dim3(plan.tiles, plan.slices), kThreads}, stream, args, plan);
  if (plan.slices > 1) {
    const dim3 blocks(ceil_div(Index{args.m} * args.n, kThreads));
    launch_kernel(general_add_slices, Grid{blocks, kThreads}, stream, args, plan.slices);
  }
}

}  // namespace rungs::matmul::f32
