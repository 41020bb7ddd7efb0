// Tuned matmul: every SM stays busy to the end, and almost every instruction is a multiply-add.
//
// Before: all the warps of a block met at a barrier each step, and the last wave of tiles left some
//         SMs idle.
// Change: each stage has barriers of its own, so warps drift apart and cover one another's pauses.
//         TMA fetches B, and stream-K shares the last wave among all the SMs.
// Watch:  the FMA pipe is busy in more of the cycles, on every SM alike.
#include "common/async_copy.cuh"
#include "common/tensor_map.cuh"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "matmul/f32/general.cuh"
#include "matmul/f32/outer_product.cuh"
#include "matmul/f32/stream_k.hpp"
#include "matmul/f32/warp_tile.cuh"

namespace rungs::matmul::f32 {
namespace {

constexpr int BM = 128;
constexpr int BN = 256;
constexpr int BK = 32;
constexpr int TM = 8;
constexpr int TN = 16;
constexpr int kStages = 4;
constexpr int kAhead =
    kStages - 2;  // steps between a copy and its use; the rest lets warps drift apart
constexpr int kUnroll = 16;
constexpr int kCostOfCutting = 3;  // in steps: storing the pieces, and the kernel that adds them
using Tiling = WarpTiling<BM, BN, TM, TN>;
constexpr int kThreads = Tiling::kThreads;
constexpr int kWarps = kThreads / kWarpLanes;

struct Stage {
  alignas(128) float a[BK][BM + kQuad];
  alignas(128) float b[BK][BN];
};

struct Shared {
  Stage stages[kStages];
  Mbarrier full[kStages];
  Mbarrier empty[kStages];
};

__device__ Position corner_of(const Args& args, unsigned tile) {
  const unsigned tiles_across = ceil_div(args.n, BN);
  return {Index{tile / tiles_across} * BM, Index{tile % tiles_across} * BN};
}

// Fills the stages with a piece's steps, one after another. TMA cannot transpose, so A goes by
// cp.async. A warp's copy covers 4 rows of 8 values: whole sectors in, and 32 different banks out.
class Loader {
 public:
  __device__ Loader(const Args& args, Position corner, int depth)
      : column_(corner.column), depth_(depth), depth_left_(args.k - depth - lane_depth()) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      // Rows beyond A repeat its last, and their sums are never stored.
      const Index row = std::min<Index>(corner.row + lane_line(i), args.m - 1);
      rows_[i] = &args.a[row * args.lda + depth + lane_depth()];
    }
  }

  __device__ void fill(Shared& shared, const CUtensorMap& b_map, unsigned turn, int warp) {
    Stage& stage = shared.stages[turn % kStages];
    Mbarrier& full = shared.full[turn % kStages];
    shared.empty[turn % kStages].wait((turn / kStages + 1) % 2);  // passes at once on the first lap
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int depth = 0; depth < BK; depth += kLanesDeep) {
        copy_async<sizeof(float)>(&stage.a[lane_depth() + depth][lane_line(i)], rows_[i] + depth,
                                  depth < depth_left_ ? sizeof(float) : 0);
      }
      rows_[i] += BK;
    }
    full.arrive_after_copies();
    if (warp == turn % kWarps && elect_one()) {
      full.arrive_expecting(sizeof(stage.b));
      tma_load(stage.b, b_map, depth_, column_, full);
    }
    depth_ += BK;
    depth_left_ -= BK;
  }

 private:
  static constexpr int kLanesDeep = 8;
  static constexpr int kRows = BM * kLanesDeep / kThreads;
  __device__ static int lane_depth() { return threadIdx.x % kLanesDeep; }
  __device__ static int lane_line(int i) { return (threadIdx.x + i * kThreads) / kLanesDeep; }

  const float* rows_[kRows];
  int column_;
  unsigned depth_;
  int depth_left_;
};

// A piece's slot in the workspace, described as if it were all of C.
__device__ Args slot_as_output(const Args& args, unsigned slot) {
  return {.m = BM, .n = BN, .c = static_cast<float*>(args.workspace) + slot * BM * BN, .ldc = BN};
}

__global__ void __launch_bounds__(kThreads, 1)
    tuned(Args args, StreamK plan, const __grid_constant__ CUtensorMap b_map) {
  Shared& shared = *dynamic_shared<Shared>();
  if (threadIdx.x < kStages) {
    shared.full[threadIdx.x].init(kThreads + 1);
    shared.empty[threadIdx.x].init(kWarps);
    fence_barrier_init();
  }
  __syncthreads();  // the barriers exist before anyone uses them
  const int warp = __shfl_sync(0xFFFFFFFF, threadIdx.x / kWarpLanes, 0);
  const auto wait_until_full = [&](unsigned turn) {
    shared.full[turn % kStages].wait(turn / kStages % 2);
  };

  unsigned turn = 0;
#pragma unroll 1
  for (unsigned which = 0; which < 2; ++which) {
    const Piece piece = plan.piece(blockIdx.x, which);
    if (piece.steps == 0) break;
    const Position corner = corner_of(args, piece.tile);
    const unsigned end = turn + piece.steps;
    Loader loader(args, corner, piece.first_step * BK);
#pragma unroll 1
    for (unsigned early = turn; early < turn + kAhead && early < end; ++early) {
      loader.fill(shared, b_map, early, warp);
    }

    float sums[TM][TN] = {};
    wait_until_full(turn);
    const float* a = shared.stages[turn % kStages].a[0];
    const float* b = shared.stages[turn % kStages].b[0];
    auto now = Tiling::read(a, b);
#pragma unroll 1
    for (; turn < end; ++turn) {
      if (turn + kAhead < end) loader.fill(shared, b_map, turn + kAhead, warp);
      // The step's last read is from the next stage. After the last step it is not used.
      const unsigned following = turn + 1 < end ? turn + 1 : turn;
      wait_until_full(following);
#pragma unroll 1
      for (int left = BK / kUnroll; left > 0; --left) {
        const float* next_a =
            left == 1 ? shared.stages[following % kStages].a[0] : a + kUnroll * (BM + kQuad);
        const float* next_b =
            left == 1 ? shared.stages[following % kStages].b[0] : b + kUnroll * BN;
#pragma unroll
        for (int depth = 1; depth <= kUnroll; ++depth) {
          const auto next = depth == kUnroll
                                ? Tiling::read(next_a, next_b)
                                : Tiling::read(a + depth * (BM + kQuad), b + depth * BN);
          add_outer_product(sums, now.a, now.b);
          now = next;
        }
        a = next_a;
        b = next_b;
      }
      __syncwarp();  // every lane has read the stage before one gives it back
      if (elect_one()) shared.empty[turn % kStages].arrive();
    }
    const bool whole = piece.tile < plan.whole_tiles;
    Tiling::store(whole ? args : slot_as_output(args, plan.slot(blockIdx.x, piece.tile)),
                  whole ? corner : Position{}, sums);
  }
}

// Adds a cut tile's pieces in order along K, so every run gives the same bits.
__global__ void tuned_add_pieces(Args args, StreamK plan) {
  const unsigned tile = plan.whole_tiles + blockIdx.y;
  const unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) * kQuad;
  const unsigned last = plan.block_at(tile, plan.steps - 1);
  float sums[kQuad] = {};
#pragma unroll 4
  for (unsigned block = plan.block_at(tile, 0); block <= last; ++block) {
    alignas(float4) float quad[kQuad];
    copy_quad(quad, &slot_as_output(args, plan.slot(block, tile)).c[at]);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) sums[i] += quad[i];
  }
  const Position corner = corner_of(args, tile);
  store_quad_inside(args, corner.row + at / BN, corner.column + at % BN, sums);
}

bool takes(const Args& args) {
  return !args.transpose_a && !args.transpose_b && tma_can_address(args.b, args.ldb);
}

StreamK make_plan(const Args& args) {
  return StreamK::plan(tile_grid(args, BM, BN).x, ceil_div(args.k, BK),
                       current_gpu().multiprocessors, kCostOfCutting);
}

std::size_t workspace_bytes(const Args& args) {
  return takes(args) ? sizeof(float) * BM * BN * make_plan(args).slots()
                     : general_workspace_bytes(args);
}

void launch(const Args& args, Stream stream) {
  if (!takes(args)) return launch_general(args, stream);
  const StreamK plan = make_plan(args);
  launch_kernel(tuned, {plan.blocks(), kThreads, sizeof(Shared)}, stream, args, plan,
                make_tensor_map(args.b, {args.k, args.n}, args.ldb, {BK, BN}, Swizzle::none));
  if (plan.cut_tiles > 0) {
    const dim3 blocks(BM * BN / kQuad / kThreads, plan.cut_tiles);
    launch_kernel(tuned_add_pieces, {blocks, kThreads}, stream, args, plan);
  }
}

}  // namespace

extern const Rung tuned_rung{.launch = launch, .workspace_bytes = workspace_bytes};

}  // namespace rungs::matmul::f32
