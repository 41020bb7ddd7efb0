// Redoes the failed squares of a long product, a tile at a time on all SMs.
//
// FP64 is right for any data. TF32 parts take half the time, and get the tiles in which many
// squares have failed, if the lines' scales show that they will carry them. No tile is redone
// twice.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "core/widened_product.cuh"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/streamed.cuh"

namespace rungs::matmul::split {
namespace {

using streamed::kThreads;
using Raw = RawTile<kBlockRows>;

// FP64 fetches only kAhead K tiles early. The other stages let the warps drift apart, so that one
// converts while another multiplies.
constexpr int kStages = 7;
constexpr int kAhead = 4;

struct Shared {
  union {
    streamed::Shared<kBlockRows> for_tf32;
    Raw raw[kStages][2];  // of the left operand and the right
    double parts[kSquareSums][kThreads];
  };
  StageRing<kStages> ring;
};

// Up to so many failed squares get a warp each. A row and a column of them do.
constexpr int kWarps = kThreads / kLanes;
// Otherwise a warp takes so many each way.
constexpr int kSide = 2;
static_assert(kWarps * kSide * kSide == kTileSquares * kTileSquares);
constexpr int kShares = kTileSquares * kTileSquares / kWarps;
// So few are quicker one by one, with each warp on a stretch of K.
constexpr int kLoneSquares = 3;

using Widener = core::Widener<kBlockRows>;
using Sums = double[kSide][kSide * kSquareSums];

template <int kSquares>
__device__ __forceinline__ void add_k_tile(Sums& sums, const Shared& shared, unsigned stage,
                                           const Widener& left, const Widener& right) {
#pragma unroll 2
  for (int depth = 0; depth < kRawKTile; depth += kWidenedStep) {
    const unsigned bytes = stage * unsigned{sizeof(shared.raw[0])};
    const Widener of_left = left.from(depth, bytes);
    const Widener of_right = right.from(depth, bytes);
    add_widened<kSquares, kSquares>(sums, shared.raw[0][0], shared.raw[0][1], of_left, of_right);
  }
}

// Either all of a tile's failed squares, or the `few` that follow the first `done` of them.
// Advances `turn`, that of the ring.
__device__ __forceinline__ void redo_in_fp64(Shared& shared, const Work& work, Place tile, bool few,
                                             int done, unsigned& turn) {
  constexpr int kAcross = kTileSquares / kSide;
  constexpr unsigned kRowMask = (1U << kSide) - 1;
  const int warp = warp_index();
  Tally failed = work.tally(tile);
  int first = warp / kAcross * kSide * kTileSquares + warp % kAcross * kSide;
  if (few) {
#pragma unroll 1
    for (int i = 0; i < done + warp; ++i) failed &= failed - 1;
    first = max(__ffsll(static_cast<long long>(failed)) - 1, 0);
  }
  unsigned own = failed >> first & (few ? 1 : kRowMask << kTileSquares | kRowMask);
  const Widener of_left(work.left.k_major(), first / kTileSquares);
  const Widener of_right(work.right.k_major(), first % kTileSquares);

  // The last two warpgroups, which a few squares leave idle, each fetch one operand.
  const int side = warpgroup_index() - 2;
  const Operand<float>& operand = side == 0 ? work.left : work.right;
  const int line = side == 0 ? tile.corner.row : tile.corner.column;
  const float* const source = operand.at(tile.batch, line, 0);
  const int k_tiles = ceil_div(work.depth, kRawKTile);

  Sums sums = {};
#pragma unroll 1
  for (int k_tile = -kAhead; k_tile < k_tiles; ++k_tile) {
    if (const int ahead = k_tile + kAhead; side >= 0 && ahead < k_tiles) {
      const unsigned its_turn = turn + min(ahead, kAhead);
      Mbarrier& landed = shared.ring.acquire(its_turn);
      shared.raw[its_turn % kStages][side].fetch(operand, source, line, ahead * kRawKTile,
                                                 work.depth);
      landed.arrive_after_copies();
    }
    if (k_tile < 0) continue;
    shared.ring.wait_until_full(turn);
    if (own != 0) {
      few ? add_k_tile<1>(sums, shared, turn % kStages, of_left, of_right)
          : add_k_tile<kSide>(sums, shared, turn % kStages, of_left, of_right);
    }
    shared.ring.release(turn++);
  }

  const Output<float> output = work.output.by_rows();
#pragma unroll 1
  for (int down = 0; own != 0; ++down, own >>= kTileSquares) {
    const Fragment fragment = Fragment::at(tile, (first / kTileSquares + down) * kSquareSide)
                                  .from_square(first % kTileSquares);
    float results[kSide * kSquareSums];
#pragma unroll
    for (int i = 0; i < kSide * kSquareSums; ++i) {
      results[i] = static_cast<float>(down == 0 ? sums[0][i] : sums[1][i]);
    }
    apply(results, output, output.epilogue.alpha, fragment);
    store(results, output, fragment, ~own & kRowMask);
  }
}

__device__ __forceinline__ void redo_lone_squares(Shared& shared, const Work& work, Place tile) {
  const int warp = warp_index();
  const int stretch = round_up(ceil_div(work.depth, kWarps), SquareReader::kBatchDepth);
  const int first = min(Index{warp} * stretch, Index{work.depth});
#pragma unroll 1
  for (Tally failed = work.tally(tile); failed != 0; failed &= failed - 1) {
    const int bit = __ffsll(static_cast<long long>(failed)) - 1;
    const Fragment square =
        Fragment::at(tile, bit / kTileSquares * kSquareSide).from_square(bit % kTileSquares);
    double exact[kSquareSums] = {};
    add_terms(exact, work, square, first, min(stretch, work.depth - first));
    __syncthreads();  // whatever shared memory held has been read
#pragma unroll
    for (int i = 0; i < kSquareSums; ++i) shared.parts[i][threadIdx.x] = exact[i];
    __syncthreads();  // every warp's part is there
    if (warp > 0) continue;
    float results[kSquareSums];
#pragma unroll
    for (int i = 0; i < kSquareSums; ++i) {
#pragma unroll 5
      for (int other = 1; other < kWarps; ++other) {
        exact[i] += shared.parts[i][other * kLanes + lane_index()];
      }
      results[i] = static_cast<float>(exact[i]);
    }
    const Output<float> output = work.output.by_rows();
    apply(results, output, output.epilogue.alpha, square);
    store(results, output, square);
  }
  __syncthreads();  // the parts have been read before a stage lands on them
}

__global__ void __launch_bounds__(kThreads, 1) split_redo(const __grid_constant__ Work work) {
  Place* const tiles = work.failures.failed;
  auto& shared = *dynamic_shared<Shared>();
  const int* counted = work.failures.count;
  // The parameter and the count come from memory while the last kernel still runs.
  if (threadIdx.x == 0) prefetch_to_l2(counted);
  wait_for_previous_grid();
  if (*counted == 0) return;
  if (threadIdx.x == 0) shared.ring.init(kThreads, 2 * kWarpgroupThreads);
  __syncthreads();  // the barriers exist
  unsigned turn = 0;
  // The block moves the tiles that it keeps for TF32 to the front of its own places in the list.
  int kept = blockIdx.x;
  for (int index = blockIdx.x;; index += gridDim.x) {
    // If the last round would leave most blocks idle, several share each of its FP64 tiles.
    const int count = *work.failures.count;
    const int rest = count % gridDim.x;
    const int whole = 2 * rest <= gridDim.x ? count - rest : count;
    if (index >= whole + kShares * (count - whole)) break;
    const int share = index < whole ? 0 : (index - whole) / rest;
    const Place tile = tiles[index - share * rest];
    // The reduction shows the compiler that the warp agrees, which frees registers.
    const int squares = __reduce_max_sync(kAllLanes, __popcll(work.tally(tile)));
    if (squares <= kLoneSquares) {
      if (share == 0) redo_lone_squares(shared, work, tile);
      continue;
    }
    if (squares > kWarps &&
        suits_tf32(work.depth, work.packed_left.scale(tile.batch, tile.corner.row),
                   work.packed_right.scale(tile.batch, tile.corner.column))) {
      if (share > 0) continue;
      __syncthreads();  // every thread has read the place
      if (threadIdx.x == 0 && kept < index) tiles[kept] = tile;
      kept += gridDim.x;
      continue;
    }
    // Two passes over a few squares take less time than one over the whole tile.
    const bool few = index >= whole || squares <= 2 * kWarps;
    const int end = index < whole && few ? squares : min(squares, (share + 1) * kWarps);
    for (int done = share * kWarps; done < end; done += kWarps) {
      redo_in_fp64(shared, work, tile, few, done, turn);
    }
  }

  shared.for_tf32.init();
  const auto jobs = [&](int index) {
    if (index >= kept) return Job{};
    return Job{tiles[index], 0, static_cast<int>(ceil_div(work.depth, kRawKTile)), -1};
  };
  streamed::run(shared.for_tf32, work, jobs, [&](auto& totals, int, const Job& job, int top) {
    const Output<float> output = work.output.by_rows();
    const Fragment fragment = Fragment::at(job, top);
    const std::uint8_t passed = ~work.tally(job) >> top / kSquareSide * kTileSquares;
    apply(totals, output, output.epilogue.alpha, fragment);
    store(totals, output, fragment, passed);
    return true;
  });
}

}  // namespace

void launch_redo(const Work& work, Stream stream) {
  launch_kernel(split_redo,
                Grid{.blocks = dim3(current_gpu().multiprocessors),
                     .threads = kThreads,
                     .shared_bytes = sizeof(Shared),
                     .overlaps_previous = true},
                stream, work);
}

}  // namespace rungs::matmul::split
