// A persistent block's two kinds of work: loading its jobs' operands, and multiplying and storing.
#pragma once

#include "matmul/engine/loader.cuh"
#include "matmul/engine/merge_cluster.cuh"
#include "matmul/engine/merge_workspace.cuh"
#include "matmul/engine/multiply.cuh"
#include "matmul/engine/preview.hpp"
#include "matmul/engine/store_direct.cuh"
#include "matmul/engine/store_staged.cuh"

namespace rungs::matmul::engine {

// Kept small and together: each line of the constant cache that a block misses delays its start.
template <class Out>
struct Parameters {
  Preview previews[2];
  Feed left;
  Feed right;
  Edge edges[2];
  int stages;
  bool merges_in_cluster;
  bool stores_by_tma;
  bool starts_backwards;
  bool keeps_a_beat;
  Schedule schedule;
  Output<Out> output;
  float4* parts;

  __device__ int sharing_blocks() const { return left.sharers * right.sharers; }
};

struct Maps {
  CUtensorMap operands[2][2];  // left and right, each for whole tiles and for a ragged edge
  CUtensorMap patches;
};

template <class Type, int kRows, int kColumns>
class Block {
  using In = typename Type::In;
  using Out = typename Type::Out;
  using Sums = float[kColumns / 2];
  static constexpr Tile kTile{kRows, kColumns};
  static constexpr int kStageBytes = kTile.stage_bytes();
  static constexpr int kBuffers = patch_buffers(kTile, sizeof(In));
  using Staged = StagedStore<Out, kColumns, kBuffers>;

 public:
  static constexpr int kMultiplyingWarps = kRows / 16;
  static constexpr int kPerSm = kTile.most_blocks_per_sm();
  // A large tile needs the loaders' registers, and only a whole warpgroup can give them up.
  static constexpr bool kTradesRegisters = kPerSm == 1 && kRows > 64;
  static constexpr int kMultiplyingRegisters = kRows == 128 ? 232 : 160;
  static constexpr int kLoadingRegisters = kRows == 128 ? 40 : 32;
  static constexpr int kThreads = 32 * (kMultiplyingWarps + (kTradesRegisters ? 4 : 2));

  // Each operand is shared by one, two or four blocks, and ranks run down the area first.
  __device__ Block(const Parameters<Out>& parameters, unsigned char* shared)
      : p_(parameters),
        pipeline_(shared, p_.stages, p_.sharing_blocks()),
        down_(blockIdx.x & (p_.right.sharers - 1)),
        across_(blockIdx.x >> p_.right.sharer_bits() & (p_.left.sharers - 1)),
        index_(
            p_.schedule.first_job(blockIdx.x >> (p_.left.sharer_bits() + p_.right.sharer_bits()))),
        job_(p_.schedule.job(index_)) {}

  // `side` is 0 for the left operand and 1 for the right.
  __device__ __forceinline__ void load(int side, const Maps& maps) {
    const bool is_left = side == 0;
    const Feed& feed = is_left ? p_.left : p_.right;
    const Edge& edge = p_.edges[side];
    Loader<In, kStageBytes> loader(share_of(is_left), is_left ? 0 : kRows * kLineBytes,
                                   kCanKeepABeat && is_left && p_.keeps_a_beat);
    wait_for_previous_grid();
    // Each wave starts at the end of K that the one before has left in L2.
    int direction = p_.starts_backwards ? -1 : 1;
    do {
      const int origin = min(edge.origin, is_left ? job_.corner.row + down_ * kRows
                                                  : job_.corner.column + across_ * kColumns);
      const bool ragged = edge.ragged && origin == edge.origin;
      loader.aim(maps.operands[side][ragged], ragged ? edge.feed : feed);
      const int first_step = job_.first_step + (direction > 0 ? 0 : job_.steps - 1);
      if (feed.sharers == 1) {
        loader.template load<false>(pipeline_, origin, first_step, job_.steps, direction);
      } else {
        loader.template load<true>(pipeline_, origin, first_step, job_.steps, direction);
      }
      direction = -direction;
    } while (next_job());
    if (is_left && p_.sharing_blocks() > 1) pipeline_.wait_until_all_empty();
  }

  __device__ __forceinline__ void compute(int warp, const CUtensorMap& patches) {
    const float factor = sizeof(In) == 1 ? p_.output.factor() : p_.output.alpha;
    const int thread = threadIdx.x % kWarpgroupThreads;
    const bool gathers = sizeof(In) == 4 && !p_.left.k_major;
    const RowPair own = gathers ? gathered_rows(thread) : natural_rows(thread);
    const Corner in_area{down_ * kRows + warp * 16, across_ * kColumns};
    unsigned char* scratch = pipeline_.memory + p_.stages * kStageBytes;
    unsigned char* buffers = scratch + warp * kBuffers * kPatchBytes;
    Staged staged(p_.output, patches, p_.stores_by_tma, buffers);

    do {
      const bool last = index_ + p_.schedule.workers >= p_.schedule.jobs;
#if __CUDACC_VER_MAJOR__ < 13
      Sums sums{};  // never read, but older compilers serialise wgmma on undefined registers
#else
      Sums sums;
#endif
      const int part = p_.schedule.part_of(index_);
      const bool at_once = sizeof(Out) == 2 && part < 0 && (last || !kDefersStores) &&
                           p_.stores_by_tma && p_.output.beta == 0 &&
                           (!kEndsInHalves || job_.steps > 1);
      const int last_steps = kEndsInHalves && at_once ? min(p_.stages, job_.steps) - 1 : 0;
      multiply_job(sums, warp / 4, job_.steps - last_steps, last && last_steps == 0, staged);

      const Corner corner{job_.corner.row + in_area.row, job_.corner.column + in_area.column};
      if constexpr (sizeof(Out) == 2) {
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
      const int top = job_.corner.row + down_ * kRows + warp / 4 * 64;
      const RowPair rows = own + top;
      const int left = corner.column;
      if (part < 0) {
        const int column = left + thread % 4 * 2;
        scale_and_add_old(sums, p_.output, factor, rows, column);
        if constexpr (sizeof(Out) == 4) {
          if (p_.stores_by_tma) {
            store_patches<kBuffers>(sums, patches, buffers, runs_of(warp % 4, gathers) + top, rows,
                                    left);
          } else {
            store_direct(sums, p_.output, rows, column);
          }
        } else {
          staged.take(sums, corner);
          if (!kDefersStores || last) staged.drain();
        }
      } else if (kTile.can_merge_in_cluster() && p_.merges_in_cluster) {
        cluster_wait();  // every block of the cluster has started
        merge_in_cluster(sums, reinterpret_cast<float4*>(scratch), pipeline_.barriers.delivered,
                         p_.schedule.splits, p_.output, factor, rows, left);
      } else {
        store_part(sums, p_.parts + square_offset(p_.schedule.area, part, in_area), p_.output, rows,
                   left);
      }
    } while (next_job());
    tma_store_wait<0>();  // shared memory must outlive the stores that read it
  }

 private:
  static constexpr bool kDefersStores = kTile.defers_stores(sizeof(In));
  static constexpr bool kEndsInHalves = kTile.ends_in_halves(sizeof(In));
  // E4M3's steps take longer than a beat.
  static constexpr bool kCanKeepABeat = kRows == 128 && kColumns == 256 && sizeof(In) > 1;

  __device__ Share share_of(bool is_left) const {
    const int height = p_.right.sharers;
    if (!is_left) return {down_, ((1 << height) - 1) << across_ * height};
    const int top_row = height == 1 ? 0xFF : height == 2 ? 0x55 : 0x11;
    return {across_, top_row << down_ & ((1 << p_.sharing_blocks()) - 1)};
  }

  __device__ __forceinline__ bool next_job() {
    index_ += p_.schedule.workers;
    if (index_ >= p_.schedule.jobs) return false;
    job_ = p_.schedule.job(index_);
    return true;
  }

  __device__ static StageLayout layout_for(int warpgroup, int first_column) {
    return {kStageBytes, warpgroup * 64 * kLineBytes, (kRows + first_column) * kLineBytes};
  }

  __device__ __forceinline__ void multiply_job(Sums& sums, int warpgroup, int steps, bool last,
                                               Staged& staged) {
    using enum Major;
    const StageLayout layout = layout_for(warpgroup, 0);
    if constexpr (sizeof(In) == 1) {
      multiply_promoting<In>(sums, pipeline_, layout, steps);
    } else if constexpr (sizeof(In) == 4) {
      if (p_.left.k_major) {
        multiply<In, k, k>(sums, pipeline_, layout, steps, [](int) {});
      } else {
        multiply_gathered(sums, pipeline_, layout, steps);
      }
    } else {
      // The second warpgroup lets the first finish early, and multiplies while the first packs its
      // results or, after the last tile, stores them. The stages must hold the steps between them.
      const int meets_at = warpgroup * min(min(p_.stages, steps) - 1, last ? 3 : 1);
      multiply_as_stored<false>(sums, pipeline_, layout, steps, [&](int steps_left) {
        if constexpr (kDefersStores) {
          staged.store_a_patch();
          if (steps_left == meets_at) meet();
        }
      });
      if constexpr (kDefersStores) staged.drain();
    }
  }

  // L2 takes longer over a whole wave of the largest tiles than one warpgroup's lead can hide. So
  // the last steps, which all lie in the stages, are done for one half of the columns at a time.
  // The warpgroups take turns, and each stores a half while the other multiplies one.
  __device__ __forceinline__ void end_in_halves(const Sums& sums, int warpgroup, int steps,
                                                Corner corner, Staged& staged) {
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
      staged.store_now(half, p_.output.alpha, {corner.row, corner.column + first});
    }
  }

  __device__ static void meet() { named_barrier_sync(1, 2 * kWarpgroupThreads); }

  template <bool kContinues, int kCount, class Work>
  __device__ __forceinline__ void multiply_as_stored(float (&sums)[kCount], Pipeline& pipeline,
                                                     StageLayout layout, int steps,
                                                     Work&& meanwhile) const {
    using enum Major;
    if (p_.left.k_major && p_.right.k_major) {
      multiply<In, k, k, kContinues>(sums, pipeline, layout, steps, meanwhile);
    } else if (p_.left.k_major) {
      multiply<In, k, mn, kContinues>(sums, pipeline, layout, steps, meanwhile);
    } else if (p_.right.k_major) {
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

}  // namespace rungs::matmul::engine
