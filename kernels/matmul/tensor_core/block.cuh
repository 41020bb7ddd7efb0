// A persistent block's two kinds of work: loading its jobs' operands, and multiplying and storing.
#pragma once

#include "matmul/tensor_core/addends.cuh"
#include "matmul/tensor_core/loader.cuh"
#include "matmul/tensor_core/merge_cluster.cuh"
#include "matmul/tensor_core/multiply.cuh"
#include "matmul/tensor_core/preview.hpp"

namespace rungs::matmul::tensor_core {

// Kept small and together: each line of the constant cache that a block misses delays its start.
template <class Out>
struct Parameters {
  Preview previews[2];
  Feed feeds[2];
  Edge edges[2];
  std::int16_t stages;
  std::uint16_t stage_bytes;
  bool stores_through_stages;
  bool merges_in_cluster;
  Way way;               // of the results
  bool fetches_addends;  // there is more to do than scale, and C and the bias are aligned
  bool starts_backwards;
  bool groups_rows;
  bool keeps_a_beat;
  Schedule schedule;
  Output<Out> output;
  float4* slots;

  __device__ int multicast_blocks() const { return feeds[0].receivers * feeds[1].receivers; }
};

struct Maps {
  CUtensorMap operands[2][2];  // left and right, each for whole tiles and for a ragged edge
  BoxMaps boxes;
};

template <class Type, int kRows, int kColumns, bool kOnlyScales>
class Block {
  using In = typename Type::In;
  using Out = typename Type::Out;
  using Sums = float[kColumns / 2];
  static constexpr BlockTile kTile{kRows, kColumns};
  static constexpr int kBuffers = box_buffers(kTile, sizeof(In));
  using Staged = StagedAddends<Out, kColumns, kBuffers>;

 public:
  static constexpr int kMultiplyingWarps = kRows / 16;
  static constexpr int kPerSm = kTile.most_blocks_per_sm();
  // A large tile needs the loaders' registers, and only a whole warpgroup can give them up.
  static constexpr bool kTradesRegisters = kPerSm == 1 && kRows > 64;
  static constexpr int kMultiplyingRegisters = kRows == 128 ? 232 : 160;
  static constexpr int kLoadingRegisters = kRows == 128 ? 40 : 32;
  static constexpr int kThreads = 32 * (kMultiplyingWarps + (kTradesRegisters ? 4 : 2));

  // Each operand is multicast to one, two or four blocks, and ranks run down the area first.
  __device__ Block(const Parameters<Out>& parameters, unsigned char* shared)
      : p_(parameters),
        pipeline_(shared, p_.stages, p_.multicast_blocks()),
        down_(blockIdx.x & (p_.feeds[1].receivers - 1)),
        across_(blockIdx.x >> p_.feeds[1].receiver_bits() & (p_.feeds[0].receivers - 1)),
        index_(first_job(blockIdx.x >> (p_.feeds[0].receiver_bits() + p_.feeds[1].receiver_bits()),
                         p_.groups_rows)),
        job_(p_.schedule.job_without_stream_k(index_)) {}

  // `side` is 0 for the left operand and 1 for the right.
  __device__ __forceinline__ void load(int side, const Maps& maps) {
    const bool is_left = side == 0;
    const Feed& feed = p_.feeds[side];
    const Edge& edge = p_.edges[side];
    Loader<In, (kRows + kColumns > 256)> loader(share_of(is_left), stage_bytes(),
                                                is_left ? 0 : kRows * kKTileBytes,
                                                kCanKeepABeat && is_left && p_.keeps_a_beat);
    wait_for_previous_grid();
    // Each wave starts at the end of K that the one before has left in L2.
    int direction = p_.starts_backwards ? -1 : 1;
    do {
      const int origin = min(edge.origin, is_left ? job_.corner.row + down_ * kRows
                                                  : job_.corner.column + across_ * kColumns);
      const bool ragged = edge.ragged && origin == edge.origin;
      loader.aim(maps.operands[side][ragged], ragged ? edge.feed : feed,
                 edge.has_batch ? job_.batch : 0);
      const int first = job_.first_k_tile + (direction > 0 ? 0 : job_.k_tiles - 1);
      if (feed.receivers == 1) {
        loader.template load<false>(pipeline_, origin, first, job_.k_tiles, direction);
      } else {
        loader.template load<true>(pipeline_, origin, first, job_.k_tiles, direction);
      }
      direction = -direction;
    } while (next_job());
    if (is_left && p_.multicast_blocks() > 1) pipeline_.barriers.ring.drain(pipeline_, p_.stages);
  }

  __device__ __forceinline__ void compute(int warp, const BoxMaps& boxes) {
    const Epilogue<Out>& epilogue = p_.output.epilogue;
    float scales[] = {1, 1};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (sizeof(In) == 1 && epilogue.scales[side]) scales[side] = *epilogue.scales[side];
    }
    const int thread = threadIdx.x % kWarpgroupThreads;
    const bool gathers = sizeof(In) == 4 && !p_.feeds[0].k_major;
    const RowPair own = gathers ? gathered_rows(thread) : natural_rows(thread);
    const Corner in_area{down_ * kRows + warp * 16, across_ * kColumns};
    unsigned char* scratch = pipeline_.memory + p_.stages * stage_bytes();
    unsigned char* buffers = scratch + warp * kBuffers * kBoxBytes;
    Staged staged({p_.output, boxes, p_.way, buffers}, pipeline_.barriers.old_landed[warp]);

    do {
      const bool last = index_ + p_.schedule.workers >= p_.schedule.jobs;
#if __CUDACC_VER_MAJOR__ < 13
      Sums sums{};  // never read, but older compilers serialise wgmma on undefined registers
#else
      Sums sums;
#endif
      const int top = job_.corner.row + down_ * kRows + warp / 4 * 64;
      const BatchCorner corner{job_.batch, job_.corner.row + in_area.row,
                               job_.corner.column + in_area.column};
      const Fragment fragment{job_.batch, own + top, corner.column};
      if (!kOnlyScales && __builtin_expect(!epilogue.only_scales, false) && job_.whole()) {
        if (sizeof(Out) == 4 || !p_.fetches_addends) {
          prefetch_old<kColumns>(p_.output, fragment);
        } else if constexpr (sizeof(Out) == 2) {
          staged.load_bias(corner.column);
          if (!kDefersStores && epilogue.beta != 0) {
            staged.ask_for_old(corner);
            if (kColumns > 128) staged.prefetch_old(corner);
          }
        }
      }
      const bool at_once = kOnlyScales && job_.whole() && (last || !kDefersStores) &&
                           p_.way == Way::whole && (!kEndsInHalves || job_.k_tiles > 1);
      const int last_steps = kEndsInHalves && at_once ? min(int{p_.stages}, job_.k_tiles) - 1 : 0;
      multiply_job(sums, warp / 4, job_.k_tiles - last_steps, last && last_steps == 0, staged,
                   corner);
      if (kCanStoreThroughStages && p_.stores_through_stages) {
        buffers = pipeline_.spent_stage(warp / 4, stage_bytes()) + warp % 4 * kBuffers * kBoxBytes;
        staged.use(buffers);
      }
      // Or the compiler would wait for the scales before the first step.
      if constexpr (sizeof(In) == 1) pin_registers(scales);
      const float factor = epilogue.alpha * scales[0] * scales[1];

      if constexpr (kOnlyScales) {
        if (__builtin_expect(at_once, true)) {
          if constexpr (kEndsInHalves) {
            end_in_halves(sums, warp / 4, last_steps, corner, staged);
          } else {
            staged.store_now(sums, factor, corner);
          }
          if (last || kDefersStores) break;
          continue;
        }
      }
      if (job_.whole()) {
        if constexpr (sizeof(Out) == 2) {
          if (!kOnlyScales && p_.fetches_addends) {
            scale_sums(sums, factor);
            staged.template finish<kDefersStores>(sums, corner,
                                                  last || !kDefersStores || has_gelu());
            continue;
          }
          apply(sums, output(), factor, fragment);
          staged.take(sums, corner);
          if (kCanShiftRows && p_.way == Way::by_parity) {
            staged.shift_to_sectors(fragment);
          }
          if (last || !kDefersStores) staged.drain();
          if constexpr (!kDefersStores) forget(sums);
        } else {
          apply(sums, p_.output, factor, fragment);
          if (p_.way == Way::whole) {
            store_boxes<kBuffers>(sums, boxes.full, buffers, runs_of(warp % 4, gathers) + top,
                                  fragment);
          } else {
            store_direct(sums, p_.output, fragment);
          }
        }
      } else if (kTile.can_merge_in_cluster() && p_.merges_in_cluster) {
        cluster_wait();  // every block of the cluster has started
        merge_in_cluster(sums, reinterpret_cast<float4*>(scratch), pipeline_.barriers.delivered,
                         p_.schedule.splits, output(), factor, fragment);
      } else {
        store_part(sums, p_.slots, p_.schedule.order.tile, job_.slot, in_area, fragment,
                   {p_.output.rows, p_.output.columns});
      }
    } while (next_job());
    tma_store_wait<0>();  // shared memory must outlive the stores that read it
  }

 private:
  static constexpr bool kDefersStores = kTile.defers_stores(sizeof(In));
  static constexpr bool kEndsInHalves = kTile.ends_in_halves(sizeof(In));
  static constexpr bool kCanStoreThroughStages = kTile.can_store_through_stages(sizeof(In));
  static constexpr bool kCanShiftRows = kOnlyScales && kTile.can_shift_rows();
  // E4M3's steps take longer than a beat.
  static constexpr bool kCanKeepABeat = kRows == 128 && kColumns == 256 && sizeof(In) > 1;

  __device__ bool has_gelu() const {
    return !kOnlyScales && p_.output.epilogue.activation == Activation::gelu;
  }

  // The compiler cannot see that the next tile starts from zero, and would keep these in registers.
  __device__ __forceinline__ static void forget(Sums& sums) {
#pragma unroll
    for (float& sum : sums) sum = 0;
    pin_registers(sums);
  }

  // It tells the compiler which of the epilogue's branches to drop.
  __device__ Output<Out> output() const {
    Output<Out> known = p_.output;
    if (kOnlyScales) known.epilogue.only_scales = true;
    return known;
  }

  __device__ int stage_bytes() const {
    return kColumns % 64 == 0 ? (kRows + kColumns) * kKTileBytes : p_.stage_bytes;
  }

  __device__ Share share_of(bool is_left) const {
    const int height = p_.feeds[1].receivers;
    if (!is_left) return {down_, ((1 << height) - 1) << across_ * height};
    const int top_row = height == 1 ? 0xFF : height == 2 ? 0x55 : 0x11;
    return {across_, top_row << down_ & ((1 << p_.multicast_blocks()) - 1)};
  }

  __device__ __forceinline__ bool next_job() {
    index_ += p_.schedule.workers;
    if (index_ >= p_.schedule.jobs) return false;
    job_ = p_.schedule.job_without_stream_k(index_);
    return true;
  }

  __device__ StageLayout layout_for(int warpgroup, int first_column) const {
    return {stage_bytes(), warpgroup * 64 * kKTileBytes, (kRows + first_column) * kKTileBytes};
  }

  __device__ __forceinline__ void multiply_job(Sums& sums, int warpgroup, int steps, bool last,
                                               Staged& staged, BatchCorner corner) {
    using enum Major;
    const StageLayout layout = layout_for(warpgroup, 0);
    if constexpr (sizeof(In) == 1) {
      multiply_promoting<In>(sums, pipeline_, layout, steps);
    } else if constexpr (sizeof(In) == 4) {
      if (p_.feeds[0].k_major) {
        multiply<In, k, k>(sums, pipeline_, layout, steps, [](int) {});
      } else {
        multiply_gathered(sums, pipeline_, layout, steps);
      }
    } else {
      // The second warpgroup lets the first finish early, and multiplies while the first packs its
      // results or, after the last tile, stores them. The stages must hold the steps between them.
      const int lead = last || has_gelu() ? 3 : 1;
      const int meets_at = warpgroup * min(min(int{p_.stages}, steps) - 1, lead);
      const bool adds_old =
          !kOnlyScales && p_.fetches_addends && p_.output.epilogue.beta != 0 && job_.whole();
      multiply_as_stored<false>(sums, pipeline_, layout, steps, [&](int steps_left) {
        if constexpr (kDefersStores) {
          if (__builtin_expect(adds_old, false)) fetch_old(staged, corner, steps, steps_left);
          staged.store_a_box();
          if (steps_left == meets_at) meet();
        }
      });
      if constexpr (kDefersStores) staged.drain();
    }
  }

  // A whole wave's old C would hold up the stages if it were asked for at once. So it sets out for
  // L2 a few rows in each step.
  __device__ __forceinline__ void fetch_old(Staged& staged, BatchCorner corner, int steps,
                                            int steps_left) const {
    constexpr int kStepsToAsk = 6;
    constexpr int kStepsToTake = 2;
    if (steps - 1 - steps_left == corner.row % kRows / 16 * steps / kMultiplyingWarps) {
      staged.prefetch_old(corner);
    }
    if (staged.progress() == Staged::none) {
      if (steps_left <= kStepsToAsk && staged.is_drained()) staged.ask_for_old(corner);
    } else if (staged.progress() == Staged::asked && steps_left <= kStepsToTake) {
      staged.take_old(corner);
    }
  }

  // L2 takes longer over a whole wave of the largest tiles than one warpgroup's lead can hide. So
  // the last steps, which all lie in the stages, are done for one half of the columns at a time.
  // The warpgroups take turns, and each stores a half while the other multiplies one.
  __device__ __forceinline__ void end_in_halves(const Sums& sums, int warpgroup, int steps,
                                                BatchCorner corner, Staged& staged) {
    constexpr int kHalf = kColumns / 2;
    if (warpgroup == 1) meet();
#pragma unroll 1
    for (int first = 0; first < kColumns; first += kHalf) {
      float half[kHalf / 2];
#pragma unroll
      for (int i = 0; i < kHalf / 2; ++i) half[i] = first == 0 ? sums[i] : sums[kHalf / 2 + i];
      Pipeline again = pipeline_;
      again.reports = again.reports && first > 0;
      multiply_as_stored<true>(half, again, layout_for(warpgroup, first), steps, [&](int left) {
        if (left + warpgroup + first == 0) meet();
      });
      staged.store_now(half, p_.output.epilogue.alpha,
                       {corner.batch, corner.row, corner.column + first});
    }
  }

  __device__ static void meet() { named_barrier_sync(1, 2 * kWarpgroupThreads); }

  template <bool kContinues, int kCount, class Work>
  __device__ __forceinline__ void multiply_as_stored(float (&sums)[kCount], Pipeline& pipeline,
                                                     StageLayout layout, int steps,
                                                     Work&& meanwhile) const {
    using enum Major;
    if (p_.feeds[0].k_major && p_.feeds[1].k_major) {
      multiply<In, k, k, kContinues>(sums, pipeline, layout, steps, meanwhile);
    } else if (p_.feeds[0].k_major) {
      multiply<In, k, mn, kContinues>(sums, pipeline, layout, steps, meanwhile);
    } else if (p_.feeds[1].k_major) {
      multiply<In, mn, k, kContinues>(sums, pipeline, layout, steps, meanwhile);
    } else {
      multiply<In, mn, mn, kContinues>(sums, pipeline, layout, steps, meanwhile);
    }
  }

  const Parameters<Out>& p_;
  Pipeline pipeline_;
  int down_;
  int across_;
  int index_;
  Job job_;
};

}  // namespace rungs::matmul::tensor_core
