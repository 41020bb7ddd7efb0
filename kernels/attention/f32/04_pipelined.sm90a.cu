// Pipelined attention: TMA fills a ring of tiles, and two warpgroups take turns on tensor cores.
//
// Before: one warpgroup copied, multiplied and exponentiated, one after the other.
// Change: a producer warp copies ahead, and one consumer's softmax runs under the other's products,
//         as in FlashAttention-3 (Shah et al.). Blocks stay, and take one job after another.
// Watch:  the tensor pipe is nearly always busy.
#include "attention/split/jobs.cuh"
#include "attention/split/query_strip.cuh"
#include "common/grid_dependency.cuh"

namespace rungs::attention::f32 {
namespace {

constexpr int kRingBytes = 192 << 10;

template <int kKeys, int kWidth>
using Ring = TileRing<Tile<kKeys, kWidth>, kRingBytes / sizeof(Tile<kKeys, kWidth>)>;

// The producer is some tiles ahead, so the queries reach the L2 before their consumers ask.
__device__ void prefetch_queries(const Args& args, const Strip& block) {
  constexpr int kFetchedTogether = 64 / sizeof(float);
  const int end = min(block.first + kBlockRows, args.queries);
#pragma unroll 1
  for (int query = block.first + core::lane_index(); query < end; query += core::kLanes) {
    const float* const row = args.query.row(block.batch, block.head, query);
#pragma unroll 1
    for (int channel = 0; channel < args.head_size; channel += kFetchedTogether) {
      prefetch_to_l2(row + channel);
    }
  }
}

template <int kKeys, int kWidth>
__device__ __forceinline__ void produce(Ring<kKeys, kWidth>& ring, const Args& args,
                                        const ForwardSpace& space, const Jobs& jobs) {
  wait_for_previous_grid();  // the packing pass, which the consumers meet only through the ring
  unsigned turn = 0;
  int place = Jobs::first_place();
  jobs.for_each_own(place, [&](const Strip& block) {
    prefetch_queries(args, block);
    int tile = space.key.index_of(block.batch, block.head / args.group_size());
    const int keys = keys_seen(args, block.first + kBlockRows - 1);
#pragma unroll 1
    for (int first = 0; first < keys; first += kKeys, ++tile, turn += 2) {
      __syncwarp();  // the election needs the whole warp
      if (elect_one()) {
        ring.fill(turn, space.key, tile);
        ring.fill(turn + 1, space.value, tile);
      }
    }
    __syncwarp();  // the other lanes must not prefetch far ahead
  });
}

template <int kKeys, int kWidth>
__device__ __forceinline__ void consume(Ring<kKeys, kWidth>& ring, const Args& args, Doubt* doubts,
                                        const Jobs& jobs) {
  using Queries = QueryStrip<kKeys, kWidth>;
  const int consumer = warpgroup_index() - 1;
  const Turns turns(consumer);
  unsigned turn = 0;
  int place = Jobs::first_place();
  jobs.for_each_own(place, [&](const Strip& block) {
    const Strip own{block.batch, block.head, block.first + consumer * kStripRows};
    int first = 0;
    if (own.first < args.queries) {
      Queries queries(args, own);
#pragma unroll 1
      for (; first < keys_seen(args, own.first + kStripRows - 1); first += kKeys, turn += 2) {
        typename Queries::Scores scores;
        typename Queries::Weights weights;
        const auto& keys = ring.wait_for(turn);
        turns.wait();
        queries.start_scores(scores, keys);
        turns.hand_over();
        queries.weigh(weights, scores, args, ring.notes(turn), first);
        ring.release(turn);
        queries.add_values(weights, ring.wait_for(turn + 1), ring.notes(turn + 1));
        ring.release(turn + 1);
      }
      queries.store(args, doubts);
    }
#pragma unroll 1
    for (; first < keys_seen(args, block.first + kBlockRows - 1); first += kKeys, turn += 2) {
      sit_out(turns, ring, turn);
    }
  });
}

template <int kKeys, int kWidth>
__global__ void __launch_bounds__(kBlockThreads, 1)
    pipelined(const __grid_constant__ Args args, const __grid_constant__ ForwardSpace space,
              const __grid_constant__ Jobs jobs) {
  auto& ring = *dynamic_shared<Ring<kKeys, kWidth>>();
  if (threadIdx.x == 0) ring.init();
  __syncthreads();  // the barriers exist before anyone waits on them
  let_next_grid_start();
  if (warpgroup_index() == 0) {
    shrink_registers<kProducerRegisters>();
    if (warp_index() == 0) produce<kKeys, kWidth>(ring, args, space, jobs);
  } else {
    grow_registers<kConsumerRegisters>();
    consume<kKeys, kWidth>(ring, args, space.doubts, jobs);
  }
}

// A narrow head leaves the registers for twice as many keys.
int tile_keys(const Args& args) { return is_narrow(args) ? 2 * kStripRows : kStripRows; }

template <int kKeys, int kWidth>
void launch_forward(const Args& args, Stream stream) {
  const ForwardSpace space(args, kKeys);
  const Jobs jobs(query_strips(args), args.causal);
  launch_pack(args, space, stream);
  launch_kernel(pipelined<kKeys, kWidth>, jobs.grid(sizeof(Ring<kKeys, kWidth>)), stream, args,
                space, jobs);
  launch_redo(args, space.doubts, nullptr, stream);
}

void launch(const Args& args, Stream stream) {
  if (args.backward) return launch_split_backward(args, stream);
  if (!is_narrow(args)) return launch_forward<kStripRows, kWideHead>(args, stream);
  launch_forward<2 * kStripRows, kNarrowHead>(args, stream);
}

std::size_t workspace_bytes(const Args& args) {
  return args.backward ? BackwardSpace(args).bytes : ForwardSpace(args, tile_keys(args)).bytes;
}

}  // namespace

extern const Rung pipelined_rung{
    .launch = launch, .declines = declines_split, .workspace_bytes = workspace_bytes};

}  // namespace rungs::attention::f32
