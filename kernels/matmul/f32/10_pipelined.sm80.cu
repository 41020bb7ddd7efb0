// Pipelined matmul: asynchronous copies fill the next tiles while this one is multiplied.
//
// Before: a block loaded, waited, computed and waited again, and each value passed through a
//         register on its way to shared memory.
// Change: cp.async keeps a ring of kStages tiles in flight, with one barrier a step. A block no
//         longer needs many warps to hide its loads, so each thread can hold twice the sums.
// Watch:  stalls on memory and barriers all but vanish; instruction issue becomes the limit.
#include "common/async_copy.cuh"
#include "matmul/f32/outer_product.cuh"
#include "matmul/f32/warp_tile.cuh"
#include "matmul/layout.hpp"

namespace rungs::matmul::f32 {
namespace {

constexpr int BM = 128;
constexpr int BN = 128;
constexpr int BK = 16;
constexpr int TM = 8;
constexpr int TN = 16;
constexpr int kStages = 4;
using Tiling = WarpTiling<BM, BN, TM, TN>;
constexpr int kThreads = Tiling::kThreads;

struct alignas(float4) Stage {
  float a[BK][BM + kQuad];
  float b[BK][BN];
};

// For a tile that lies wholly inside both operands, with B's quads aligned.
__device__ void copy_whole(Stage& stage, const Args& args, Position corner, Index start) {
  constexpr int kAcross = 8;  // threads side by side in a row of either operand
  static_assert(kThreads / kAcross == BK, "one pass covers all the rows of B's tile");
  const int row = threadIdx.x / kAcross;
  const int lane = threadIdx.x % kAcross;

  // A goes one float at a time, which is what lets the copy transpose it.
  const float* a = &args.a[(corner.row + row) * args.lda + start + lane];
#pragma unroll
  for (int i = 0; i < BM; i += kThreads / kAcross) {
#pragma unroll
    for (int j = 0; j < BK; j += kAcross) {
      copy_async<sizeof(float)>(&stage.a[lane + j][row + i], &a[i * args.lda + j]);
    }
  }
  const float* b = &args.b[(start + row) * args.ldb + corner.column + lane * kQuad];
#pragma unroll
  for (int j = 0; j < BN; j += kAcross * kQuad) {
    copy_async<sizeof(float4)>(&stage.b[row][lane * kQuad + j], &b[j]);
  }
}

__device__ void copy_or_zero(float* to, const Operand& from, Index row, Index column) {
  const bool inside = row < from.rows && column < from.columns;
  const Index offset = inside ? row * from.leading_dimension + column : 0;
  copy_async<sizeof(float)>(to, &from.data[offset], inside ? sizeof(float) : 0);
}

__device__ void copy_ragged(Stage& stage, const Args& args, Position corner, Index start) {
  for (unsigned at = threadIdx.x; at < BM * BK; at += kThreads) {
    copy_or_zero(&stage.a[at % BK][at / BK], operand_a(args), corner.row + at / BK,
                 start + at % BK);
  }
  for (unsigned at = threadIdx.x; at < BK * BN; at += kThreads) {
    copy_or_zero(&stage.b[at / BN][at % BN], operand_b(args), start + at / BN,
                 corner.column + at % BN);
  }
}

__global__ void __launch_bounds__(kThreads, 2) pipelined(Args args) {
  Stage* const stages = dynamic_shared<Stage>();
  const Position corner = tile_corner(args, BM, BN);
  const bool inside = corner.row + BM <= args.m && corner.column + BN <= args.n;
  const unsigned whole_steps = inside && quads_are_aligned(args.b, args.ldb) ? args.k / BK : 0;
  const unsigned steps = ceil_div(args.k, BK);
  const auto start_copies = [&](unsigned step) {
    if (step < whole_steps) {
      copy_whole(stages[step % kStages], args, corner, step * BK);
    } else if (step < steps) {
      copy_ragged(stages[step % kStages], args, corner, step * BK);
    }
    commit_copies();  // even an empty group, so that the count below holds to the last step
  };

#pragma unroll 1
  for (unsigned step = 0; step < kStages - 1; ++step) start_copies(step);

  float sums[TM][TN] = {};
  for (unsigned step = 0; step < steps; ++step) {
    wait_for_copies<kStages - 2>();
    __syncthreads();  // this step's tiles have landed, and all have read the last step's
    start_copies(step + kStages - 1);

    const Stage& stage = stages[step % kStages];
#pragma unroll
    for (int depth = 0; depth < BK; ++depth) {
      const Tiling::Fragments fragments = Tiling::read(stage.a[depth], stage.b[depth]);
      add_outer_product(sums, fragments.a, fragments.b);
    }
  }
  Tiling::store(args, corner, sums);
}

void launch(const Args& args, Stream stream) {
  launch_kernel(pipelined, {tile_grid(args, BM, BN), kThreads, kStages * sizeof(Stage)}, stream,
                args);
}

}  // namespace

extern const Rung pipelined_rung{.launch = launch, .declines = declines_transposes};

}  // namespace rungs::matmul::f32
