// The backward pass on tensor cores.
//
// Each gradient is a weighted sum of rows, and is summed by the block that owns it. A warpgroup has
// a strip of queries or of keys, and the other side's tiles go by in pairs: those that make the
// scores (Q or K), and those that make the slopes (dO or V).
#include <cfloat>

#include "attention/split/fragments.cuh"
#include "attention/split/jobs.cuh"
#include "common/grid_dependency.cuh"
#include "common/mma.cuh"
#include "common/swizzle.hpp"

namespace rungs::attention::f32 {
namespace {

// The gradients that one pass sums. Only a narrow head leaves the registers for two.
enum class Gradients { query, key, value, key_and_value };

constexpr int kPairSums = kStripRows / 2;

template <int kWidth>
struct Shared {
  using Operand = Tile<kStripRows, kWidth>;
  static constexpr int kOwnStages = kWidth == kWideHead ? 1 : 2;

  Operand own_slope_operands[kOwnStages][kConsumers];
  TileRing<Operand, kWidth == kWideHead ? 5 : 8> ring;
  StageRing<kOwnStages> own_ring;
};

// How far a thread has come through the jobs and the two rings.
struct Progress {
  int place = Jobs::first_place();
  unsigned turn = 0;
  unsigned own_turn = 0;
};

struct Side {
  Packed for_scores;
  Packed for_slopes;
  int positions;

  // A block's last strip may lie past the end. The one before then stands in.
  __device__ int tile_of(const Strip& strip) const {
    return for_scores.index_of(strip.batch, strip.head,
                               min(strip.first / kStripRows, for_scores.tiles_per_head - 1));
  }
};

struct Passes {
  Side queries;
  Side keys;
  Jobs jobs[3];  // the last of a narrow head's are none
  Doubt* doubts[3];
  float scale_in_base_2;
};

// Calls body(pass), where decltype(pass)::value says which.
template <int kWidth, class Body>
__device__ __forceinline__ void for_each_pass(const Passes& passes, const Body& body) {
  body(std::integral_constant<Gradients, Gradients::query>(), passes.jobs[0]);
  if constexpr (kWidth == kNarrowHead) {
    body(std::integral_constant<Gradients, Gradients::key_and_value>(), passes.jobs[1]);
  } else {
    body(std::integral_constant<Gradients, Gradients::key>(), passes.jobs[1]);
    body(std::integral_constant<Gradients, Gradients::value>(), passes.jobs[2]);
  }
}

__device__ Strip strip_of(const Strip& block, int consumer) {
  return {block.batch, block.head, block.first + consumer * kStripRows};
}

template <Gradients kPass, int kWidth>
__device__ __forceinline__ void produce(Shared<kWidth>& shared, Progress& at, const Args& args,
                                        const Passes& passes, const Strip& block) {
  using Operand = typename Shared<kWidth>::Operand;
  constexpr bool kByQuery = kPass == Gradients::query;
  const Side& own = kByQuery ? passes.queries : passes.keys;
  const Side& other = kByQuery ? passes.keys : passes.queries;
  bool is_hopeless = true;  // the parts carry neither strip
#pragma unroll
  for (int i = 0; i < kConsumers; ++i) {
    const int tile = own.tile_of(strip_of(block, i));
    is_hopeless &= !own.for_scores.notes[tile].is_carried();
    shared.ring.fill(at.turn++, own.for_scores, tile);
  }
  if constexpr (kPass != Gradients::value) {
    auto& operands = shared.own_slope_operands[at.own_turn % Shared<kWidth>::kOwnStages];
    Mbarrier& landed = shared.own_ring.acquire(at.own_turn++, sizeof operands);
#pragma unroll 1
    for (int i = 0; i < kConsumers; ++i) {
      tma_load_bytes(&operands[i], &own.for_slopes.tile<Operand>(own.tile_of(strip_of(block, i))),
                     sizeof(Operand), landed);
    }
  }
  if (is_hopeless) return;
  const Others<kByQuery> others(args, block, kBlockRows);
#pragma unroll 1
  for (Strip strip = others.first; strip.head < others.end_head; ++strip.head) {
#pragma unroll 1
    for (strip.first = others.first.first; strip.first < others.end; strip.first += kStripRows) {
      shared.ring.fill(at.turn++, other.for_scores, other.tile_of(strip));
      shared.ring.fill(at.turn++, other.for_slopes, other.tile_of(strip));
    }
  }
}

template <int kWidth>
__device__ __forceinline__ void load_parts(Held<kWidth>& held,
                                           const Tile<kStripRows, kWidth>& tile) {
  using Operand = Tile<kStripRows, kWidth>;
  const unsigned thread = fresh_thread_index();
  const int row = thread / core::kLanes * 16 + thread % 16;
#pragma unroll
  for (int slice = 0; slice < kWidth / kSliceDepth; ++slice) {
    const int channel = slice * kSliceDepth % kBoxChannels + thread / 16 % 2 * 8;
    const std::byte* const high = tile.bytes +
                                  slice * kSliceDepth / kBoxChannels * Operand::kBoxBytes +
                                  swizzled(row * kBoxRowBytes + 2 * channel);
    load_matrices(held.highs[slice], high);
    load_matrices(held.lows[slice], high + Operand::kPartBytes);
  }
}

__device__ __forceinline__ RowNotes row_notes(const Notes& notes, int half) {
  const float* const entry = &notes.entries[Notes::place_of(row_of(half))];
  return {entry[0], entry[Notes::kExtras]};
}

// One strip of one gradient, in a warpgroup's registers.
template <int kWidth>
class GradientStrip {
 public:
  // Each row of weights gets a scale of its own in each tile: under a shared one, a key that is
  // hardly attended would lose its whole gradient.
  __device__ __forceinline__ void hold(float (&weights)[kPairSums]) {
    float largest[2] = {};
#pragma unroll
    for (int i = 0; i < kPairSums; ++i) {
      largest[half_of(i)] = fmaxf(largest[half_of(i)], fabsf(weights[i]));
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      exponents_[half] =
          core::scale_exponent(__float_as_uint(largest_of_lanes<kQuadLanes>(largest[half])));
    }
#pragma unroll
    for (int i = 0; i < kPairSums; ++i) weights[i] *= core::power_of_two(-exponents_[half_of(i)]);
    hold_parts(weights_, weights);
  }

  // Starts the product of the weights that it holds with one box of `rows`.
  __device__ __forceinline__ void start(BoxSums& sums, const Tile<kStripRows, kWidth>& rows,
                                        int box = 0) const {
    start_weighted_rows(sums, weights_, rows, box);
  }

  __device__ __forceinline__ void finish(BoxSums& sums, int box = 0) {
    finish_products(sums);
#pragma unroll
    for (int i = 0; i < kBoxSums; ++i) {
      totals_[box][i] += sums[0][i] * core::power_of_two(exponents_[half_of(i)]);
    }
  }

  __device__ __forceinline__ void add(const Tile<kStripRows, kWidth>& rows) {
#pragma unroll
    for (int box = 0; box < kWidth / kBoxChannels; ++box) {
      BoxSums sums;
      start(sums, rows, box);
      finish(sums, box);
    }
  }

  // Returns whether any of the thread's rows is not finite.
  __device__ __forceinline__ bool store(const View<float>& result, const Strip& own, int positions,
                                        int channels, float factor) const {
    bool doubted = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int position = own.first + row_of(half);
      const bool inside = position < positions;
      const std::uint32_t largest = store_row(result.row(own.batch, own.head, position), inside,
                                              channels, totals_, half, factor);
      doubted |= inside && largest > __float_as_uint(FLT_MAX);
    }
    return doubted;
  }

 private:
  float totals_[kWidth / kBoxChannels][kBoxSums] = {};
  Held<kStripRows> weights_;
  int exponents_[2];
};

template <Gradients kPass, int kWidth>
__device__ __forceinline__ void consume(Shared<kWidth>& shared, Progress& at, const Turns& turns,
                                        int consumer, const Args& args, const Passes& passes,
                                        const Strip& block) {
  using Operand = typename Shared<kWidth>::Operand;
  constexpr bool kByQuery = kPass == Gradients::query;
  constexpr bool kHasPulls = kPass != Gradients::value;
  constexpr bool kHasValues = kPass == Gradients::value || kPass == Gradients::key_and_value;
  // Shared memory is slow while tensor cores read it. A narrow head leaves the registers to ask for
  // the notes ahead, and in the queries' pass to hold both of its own operands.
  constexpr bool kAhead = kWidth == kNarrowHead;
  constexpr bool kHoldsBoth = kByQuery && kAhead;
  constexpr int kSlices = kWidth / kSliceDepth;
  auto& ring = shared.ring;
  const Side& side = kByQuery ? passes.queries : passes.keys;
  const Strip own = strip_of(block, consumer);

  RowNotes score_rows[2];
  RowNotes slope_rows[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    slope_rows[half] = row_notes(side.for_slopes.notes[side.tile_of(own)], half);
  }
  Held<kWidth> own_parts;
  load_parts(own_parts, ring.wait_for(at.turn + consumer));
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    score_rows[half] = row_notes(ring.notes(at.turn + consumer), half);
    score_rows[half].scale *= passes.scale_in_base_2;
  }
  bool is_hopeless = true;  // as the producer finds too, and then sends no more
#pragma unroll
  for (int i = 0; i < kConsumers; ++i, ++at.turn) {
    ring.wait_for(at.turn);
    is_hopeless &= __any_sync(core::kAllLanes, !ring.notes(at.turn).is_carried());
    ring.release(at.turn);
  }
  const Operand& own_for_slopes =
      shared.own_slope_operands[at.own_turn % Shared<kWidth>::kOwnStages][consumer];
  if constexpr (kHasPulls) shared.own_ring.wait_until_full(at.own_turn);
  Held<kWidth> own_slope_parts;
  if constexpr (kHoldsBoth) load_parts(own_slope_parts, own_for_slopes);

  GradientStrip<kWidth> from_pulls;
  GradientStrip<kWidth> from_weights;
  bool carried = !is_hopeless;  // if not, the strip will be redone, and needs no more work
  const auto add = [&](const Strip& other) {
    const Strip& queries = kByQuery ? own : other;
    const int first_key = kByQuery ? other.first : own.first;
    const Operand& for_scores = ring.wait_for(at.turn);
    const Operand& for_slopes = ring.wait_for(at.turn + 1);
    BoxSums products;
    BoxSums slopes;
    auto& weights = products[0];
    auto& pulls = slopes[0];
    turns.wait();
    core::start_three_products<__half, kSlices>(products, own_parts, AlongChannels(for_scores));
    ColumnNotes score_scales;
    ColumnNotes levels;
    if constexpr (kAhead) {
      score_scales = ColumnNotes(ring.notes(at.turn), 0);
      levels = ColumnNotes(ring.notes(at.turn), Notes::kExtras);
    }
    if constexpr (kHoldsBoth) {
      core::start_three_products<__half, kSlices>(slopes, own_slope_parts,
                                                  AlongChannels(for_slopes));
    } else if constexpr (kHasPulls) {
      core::start_three_products<__half, kSlices>(slopes, AlongChannels(own_for_slopes, at.turn),
                                                  AlongChannels(for_slopes));
    }
    turns.hand_over();

    finish_products<kAhead ? 1 : 0>(products);
    if constexpr (!kAhead) {
      score_scales = ColumnNotes(ring.notes(at.turn), 0);
      levels = ColumnNotes(ring.notes(at.turn), Notes::kExtras);
    }
#pragma unroll
    for (int i = 0; i < kPairSums; ++i) {
      const RowNotes row = score_rows[half_of(i)];
      weights[i] =
          fmaf(weights[i] * score_scales[i], row.scale, kByQuery ? -row.extra : -levels[i]);
    }
    if (may_hide(args, queries.first, first_key + kStripRows)) {
      apply_masks<kByQuery>(weights, args, queries, first_key);
    }
    const ColumnNotes slope_scales(ring.notes(at.turn + 1), 0);
    const ColumnNotes means(ring.notes(at.turn + 1), Notes::kExtras);
#pragma unroll
    for (float& weight : weights) weight = fast_exp2(weight);
    const bool own_doubted = isnan(score_rows[0].scale) | (kHasPulls && isnan(slope_rows[0].scale));
    carried = !__any_sync(core::kAllLanes, own_doubted | isnan(score_scales[0] + slope_scales[0]));
    // The scale of the row that a weight will multiply goes into the weight.
    if constexpr (kHasPulls) {
      if constexpr (kAhead) pin_registers(weights);
      finish_products(slopes);
      const ColumnNotes scales(ring.notes(at.turn), 0);
#pragma unroll
      for (int i = 0; i < kPairSums; ++i) {
        const RowNotes row = slope_rows[half_of(i)];
        const float excess = kByQuery ? fmaf(pulls[i], slope_scales[i], -row.extra) * row.scale
                                      : fmaf(pulls[i], row.scale, -means[i]) * slope_scales[i];
        pulls[i] = excess * scales[i] * weights[i];
      }
    }
    if constexpr (kHasValues) {
#pragma unroll
      for (int i = 0; i < kPairSums; ++i) weights[i] *= slope_scales[i];
      from_weights.hold(weights);
    }
    if constexpr (kPass == Gradients::key_and_value) {
      from_weights.start(products, for_slopes);
      from_pulls.hold(pulls);
      from_weights.finish(products);
      ring.release(at.turn + 1);
      from_pulls.add(for_scores);
      ring.release(at.turn);
    } else if constexpr (kHasValues) {
      ring.release(at.turn);
      from_weights.add(for_slopes);
      ring.release(at.turn + 1);
    } else {
      ring.release(at.turn + 1);
      from_pulls.hold(pulls);
      from_pulls.add(for_scores);
      ring.release(at.turn);
    }
  };

  const bool exists = own.first < side.positions;
  const Others<kByQuery> others(args, block, kBlockRows);
  const Others<kByQuery> seen(args, own, kStripRows);
#pragma unroll 1
  for (Strip other = others.first; !is_hopeless && other.head < others.end_head; ++other.head) {
#pragma unroll 1
    for (other.first = others.first.first; other.first < others.end;
         other.first += kStripRows, at.turn += 2) {
      if (exists && carried && other.first >= seen.first.first && other.first < seen.end) {
        add(other);
      } else {
        sit_out(turns, ring, at.turn);
      }
    }
  }
  if constexpr (kHasPulls) shared.own_ring.release(at.own_turn++);

  if (!exists) return;
  bool doubted = !carried;
  if (kHasPulls && carried) {
    doubted |= from_pulls.store(kByQuery ? args.query_gradient : args.key_gradient, own,
                                side.positions, args.head_size, args.scale);
  }
  if (kHasValues && carried) {
    doubted |= from_weights.store(args.value_gradient, own, side.positions, args.head_size, 1);
  }
  report_doubt(passes.doubts[kByQuery ? 0 : kHasPulls ? 1 : 2][side.tile_of(own)], doubted);
}

template <int kWidth>
__global__ void __launch_bounds__(kBlockThreads, 1)
    split_backward(const __grid_constant__ Args args, const __grid_constant__ Passes passes) {
  auto& shared = *dynamic_shared<Shared<kWidth>>();
  if (threadIdx.x == 0) {
    shared.own_ring.init(kConsumers * kWarpgroupThreads);
    shared.ring.init();
  }
  __syncthreads();  // the barriers exist before anyone waits on them
  let_next_grid_start();
  wait_for_previous_grid();
  if (warpgroup_index() == 0) {
    shrink_registers<kProducerRegisters>();
    Progress at;
    if (warp_index() == 0 && elect_one()) {
      for_each_pass<kWidth>(passes, [&](auto pass, const Jobs& jobs) {
        jobs.for_each_own(at.place, [&](const Strip& block) {
          produce<decltype(pass)::value>(shared, at, args, passes, block);
        });
      });
    }
  } else {
    grow_registers<kConsumerRegisters>();
    const int consumer = warpgroup_index() - 1;
    const Turns turns(consumer);
    Progress at;
    for_each_pass<kWidth>(passes, [&](auto pass, const Jobs& jobs) {
      jobs.for_each_own(at.place, [&](const Strip& block) {
        consume<decltype(pass)::value>(shared, at, turns, consumer, args, passes, block);
      });
    });
  }
}

template <int kWidth>
void launch_passes(const Args& args, const BackwardSpace& space, Stream stream) {
  const Jobs first(query_strips(args), args.causal);
  const Jobs second(key_strips(args), args.causal, first.end());
  const Jobs third(key_strips(args), args.causal, second.end());
  Doubt* const key_doubts = space.doubts + query_strips(args).count();
  launch_kernel(split_backward<kWidth>,
                (kWidth == kNarrowHead ? second : third).grid(sizeof(Shared<kWidth>)), stream, args,
                Passes{{space.query, space.output_gradient, args.queries},
                       {space.key, space.value, args.keys},
                       {first, second, third},
                       {space.doubts, key_doubts, key_doubts + key_strips(args).count()},
                       score_factor(args)});
}

}  // namespace

void launch_split_backward(const Args& args, Stream stream) {
  const BackwardSpace space(args);
  launch_pack(args, space, stream);
  (is_narrow(args) ? launch_passes<kNarrowHead> : launch_passes<kWideHead>)(args, space, stream);
  launch_redo(args, space.doubts, space.mean_slopes, stream);
}

}  // namespace rungs::attention::f32
