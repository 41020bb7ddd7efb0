#include "matmul/f32/general.cuh"

#include <algorithm>

#include "matmul/f32/outer_product.cuh"
#include "matmul/f32/staging.cuh"
#include "matmul/f32/warp_tile.cuh"

namespace rungs::matmul::f32 {
namespace {

constexpr int kThreads = 256;
constexpr int kLargeTile = 128;
constexpr int kSmallTile = 64;
constexpr int kTileValues = 2048;  // of each operand, at each step
constexpr int kBlocksPerSm = 2;
constexpr int kMostSlices = 128;
// Rounding error grows with the length of a chain of additions, so each stretch of K is summed from
// zero and then added to the total.
constexpr int kStretch = 128;

// The work is `tiles` tiles of C, times `slices` slices of K.
struct Plan {
  int tile;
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

template <int kTile>
__global__ void __launch_bounds__(kThreads, kTile == kSmallTile ? kBlocksPerSm : 1)
    general(Args args, Plan plan, const unsigned* run_if) {
  constexpr int BK = kTileValues / kTile;
  constexpr int T = kTile / 16;
  using Tiling = WarpTiling<kTile, kTile, T, T>;
  static_assert(Tiling::kThreads == kThreads && kStretch % BK == 0);
  __shared__ __align__(16) float a_tiles[2][BK][kTile + kQuad];
  __shared__ __align__(16) float b_tiles[2][BK][kTile + kQuad];
  if (run_if != nullptr && *run_if == 0) return;

  Stager<kTile, BK> a(args.a, args.lda, args.m, args.k, !args.transpose_a);
  Stager<kTile, BK> b(args.b, args.ldb, args.n, args.k, args.transpose_b);
  const Index tiles_across = ceil_div(args.n, kTile);
  int buffer = 0;
  for (Index job = blockIdx.x; job < plan.tiles * plan.slices; job += gridDim.x) {
    const Index slice = job / plan.tiles;
    const Index tile = job % plan.tiles;
    const Position corner{tile / tiles_across * kTile, tile % tiles_across * kTile};
    const Index begin = slice * plan.slice_depth;
    const Index end = slice + 1 < plan.slices ? begin + plan.slice_depth : args.k;
    a.load(corner.row, begin);
    b.load(corner.column, begin);

    float totals[T][T] = {};
    for (Index start = begin; start < end;) {
      float sums[T][T] = {};
#pragma unroll 1
      for (int step = 0; step < kStretch / BK && start < end; ++step) {
        a.store(a_tiles[buffer]);
        b.store(b_tiles[buffer]);
        __syncthreads();  // this buffer is whole, and all have finished reading the other
        start += BK;
        if (start < end) {
          a.load(corner.row, start);
          b.load(corner.column, start);
        }
#pragma unroll
        for (int depth = 0; depth < BK; ++depth) {
          const auto fragments = Tiling::read(a_tiles[buffer][depth], b_tiles[buffer][depth]);
          add_outer_product(sums, fragments.a, fragments.b);
        }
        buffer ^= 1;
      }
#pragma unroll
      for (int i = 0; i < T * T; ++i) totals[i / T][i % T] += sums[i / T][i % T];
    }
    Tiling::store(destination(args, plan, slice), corner, totals);
  }
}

__global__ void general_add_slices(Args args, int slices, const unsigned* run_if) {
  if (run_if != nullptr && *run_if == 0) return;
  const auto* partial = static_cast<const float*>(args.workspace);
  const int elements = args.m * args.n;  // only small outputs are sliced
  for (int at = blockIdx.x * kThreads + threadIdx.x; at < elements; at += gridDim.x * kThreads) {
    float sum = 0;
#pragma unroll 16
    for (int slice = 0; slice < slices; ++slice) sum += partial[Index{slice} * elements + at];
    store_inside(args, at / args.n, at % args.n, sum);
  }
}

Plan make_plan(const Args& args, int multiprocessors, bool may_slice) {
  const auto tiles = [&](int tile) { return ceil_div(args.m, tile) * ceil_div(args.n, tile); };
  if (std::min(args.m, args.n) > kSmallTile && tiles(kLargeTile) >= multiprocessors * 3 / 4) {
    return {kLargeTile, tiles(kLargeTile), 1, args.k};
  }
  const Index room = may_slice ? kBlocksPerSm * multiprocessors / tiles(kSmallTile) : 1;
  const Index wanted = std::clamp<Index>(room, 1, kMostSlices);
  const Index depth = round_up(ceil_div(args.k, wanted), kStretch);
  return {kSmallTile, tiles(kSmallTile), static_cast<int>(ceil_div(args.k, depth)), depth};
}

}  // namespace

std::size_t general_workspace_bytes(const Args& args) {
  const Plan plan = make_plan(args, current_gpu().multiprocessors, true);
  return plan.slices > 1 ? sizeof(float) * plan.slices * args.m * args.n : 0;
}

void launch_general(const Args& args, Stream stream, const unsigned* run_if) {
  const int multiprocessors = current_gpu().multiprocessors;
  const Plan plan = make_plan(args, multiprocessors, args.workspace != nullptr);
  // Blocks loop over the work, so that a launch which `run_if` stops has few of them to start.
  const auto grid = [&](Index jobs, int blocks_per_sm) {
    return Grid{dim3(std::min<Index>(jobs, blocks_per_sm * multiprocessors)), kThreads};
  };
  if (plan.tile == kLargeTile) {
    launch_kernel(general<kLargeTile>, grid(plan.tiles, 1), stream, args, plan, run_if);
  } else {
    launch_kernel(general<kSmallTile>, grid(plan.tiles * plan.slices, kBlocksPerSm), stream, args,
                  plan, run_if);
  }
  if (plan.slices > 1) {
    const Index jobs = ceil_div(Index{args.m} * args.n, kThreads);
    launch_kernel(general_add_slices, grid(jobs, 2 * kBlocksPerSm), stream, args, plan.slices,
                  run_if);
  }
}

}  // namespace rungs::matmul::f32
