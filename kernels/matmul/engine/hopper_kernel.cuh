// The Hopper kernel: persistent blocks, where two warps load and one or two warpgroups multiply.
//
// Only the type and the tile are compiled in. Layouts, clusters, splits and the number of stages
// are parameters, which cost a branch for each tile and save dozens of instantiations.
#pragma once

#include "matmul/engine/loader.cuh"
#include "matmul/engine/merge_cluster.cuh"
#include "matmul/engine/merge_workspace.cuh"
#include "matmul/engine/multiply.cuh"
#include "matmul/engine/store_direct.cuh"
#include "matmul/engine/store_staged.cuh"

namespace rungs::matmul::engine {

// Kept small and together: each line of the constant cache that a block misses delays its start.
template <class Out>
struct Parameters {
  Feed left;
  Feed right;
  int stages;
  bool merges_in_cluster;
  bool stores_by_tma;
  bool starts_backwards;
  Schedule schedule;
  Output<Out> output;
  float4* parts;

  __device__ int sharing_blocks() const { return left.sharers * right.sharers; }
};

struct Maps {
  CUtensorMap left;
  CUtensorMap right;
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
  static constexpr bool kTradesRegisters = kPerSm == 1;
  static constexpr int kThreads = 32 * (kMultiplyingWarps + (kTradesRegisters ? 4 : 2));

  // Each operand is shared by one block or two, and ranks run down the area first.
  __device__ Block(const Parameters<Out>& parameters, unsigned char* shared)
      : p_(parameters),
        pipeline_(shared, p_.stages, p_.sharing_blocks()),
        down_(blockIdx.x & (p_.right.sharers - 1)),
        across_(blockIdx.x >> (p_.right.sharers - 1) & (p_.left.sharers - 1)),
        index_(blockIdx.x >> (p_.left.sharers + p_.right.sharers - 2)),
        job_(p_.schedule.job(index_)) {}

  __device__ Loader<In, kStageBytes> loader(bool is_left, const CUtensorMap& map) const {
    const int left_blocks = (1 | 1 << p_.right.sharers) << down_;
    const int right_blocks = 0b11 << 2 * across_;
    return {map, is_left ? p_.left : p_.right,
            is_left ? Share{across_, left_blocks} : Share{down_, right_blocks},
            is_left ? 0 : kRows * kLineBytes};
  }

  __device__ __forceinline__ void load(bool is_left, const Loader<In, kStageBytes>& loader) {
    wait_for_previous_grid();
    // Each wave starts at the end of K that the one before has left in L2.
    int direction = p_.starts_backwards ? -1 : 1;
    do {
      const int origin =
          is_left ? job_.corner.row + down_ * kRows : job_.corner.column + across_ * kColumns;
      const int first_step = job_.first_step + (direction > 0 ? 0 : job_.steps - 1);
      if (!loader.is_shared()) {
        loader.template load<false>(pipeline_, origin, first_step, job_.steps, direction);
      } else {
        loader.template load<true>(pipeline_, origin, first_step, job_.steps, direction);
      }
      direction = -direction;
    } while (next_job());
    if (is_left) pipeline_.wait_until_all_empty();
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
      multiply_job(sums, warp / 4, job_.steps, last, staged);

      const int top = job_.corner.row + down_ * kRows + warp / 4 * 64;
      const RowPair rows = own + top;
      const int left = job_.corner.column + in_area.column;
      const int part = p_.schedule.part_of(index_);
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
          staged.take(sums, {job_.corner.row + in_area.row, left});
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
  // A small tile's stores hide behind the multiprocessor's other block instead.
  static constexpr bool kDefersStores = sizeof(In) == 2 && kTradesRegisters;

  __device__ __forceinline__ bool next_job() {
    index_ += p_.schedule.workers;
    if (index_ >= p_.schedule.jobs) return false;
    job_ = p_.schedule.job(index_);
    return true;
  }

  __device__ __forceinline__ void multiply_job(Sums& sums, int warpgroup, int steps, bool last,
                                               Staged& staged) {
    using enum Major;
    const StageLayout layout{kStageBytes, warpgroup * 64 * kLineBytes, kRows * kLineBytes};
    if constexpr (sizeof(In) == 1) {
      multiply_promoting<In>(sums, pipeline_, layout, steps);
    } else if constexpr (sizeof(In) == 4) {
      if (p_.left.k_major) {
        multiply<In, k, k>(sums, pipeline_, layout, steps, [](int) {});
      } else {
        multiply_gathered(sums, pipeline_, layout, steps);
      }
    } else {
      // No later tile hides the last one's stores. So the second warpgroup lets the first finish
      // early, and multiplies while the first stores. The stages must hold the steps between them.
      const int lead = min(min(p_.stages, steps) - 1, 2);
      const int meets_at = last ? warpgroup * lead : -1;
      const auto meanwhile = [&](int steps_left) {
        if constexpr (kDefersStores) {
          staged.store_a_patch();
          if (steps_left == meets_at) named_barrier_sync(1, 2 * kWarpgroupThreads);
        }
      };
      if (p_.left.k_major && p_.right.k_major) {
        multiply<In, k, k>(sums, pipeline_, layout, steps, meanwhile);
      } else if (p_.left.k_major) {
        multiply<In, k, mn>(sums, pipeline_, layout, steps, meanwhile);
      } else if (p_.right.k_major) {
        multiply<In, mn, k>(sums, pipeline_, layout, steps, meanwhile);
      } else {
        multiply<In, mn, mn>(sums, pipeline_, layout, steps, meanwhile);
      }
      if constexpr (kDefersStores) staged.drain();
    }
  }

  const Parameters<Out>& p_;
  Pipeline pipeline_;
  int down_;
  int across_;
  int index_;
  Job job_;
};

template <class Type, int kRows, int kColumns, class B = Block<Type, kRows, kColumns>>
static __global__ void __launch_bounds__(B::kThreads, B::kPerSm)
    auto_hopper(const __grid_constant__ Parameters<typename Type::Out> p,
                const __grid_constant__ Maps maps) {
  unsigned char* shared = shared_memory_once();
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / 32, 0);
  const bool loads_left = warp == B::kMultiplyingWarps;
  const bool loads = loads_left || warp == B::kMultiplyingWarps + 1;
  const CUtensorMap& map = loads_left ? maps.left : maps.right;
  if (loads && elect_one()) tma_prefetch_map(map);
  const bool shares = p.sharing_blocks() > 1;
  if (warp == 0 && elect_one()) {
    reinterpret_cast<Barriers*>(shared)->init(B::kMultiplyingWarps, p.sharing_blocks());
  }
  B block(p, shared);
  const auto loader = block.loader(loads_left, map);
  __syncthreads();  // the barriers are ready
  if (shares || p.merges_in_cluster) cluster_arrive_relaxed();
  if (shares) cluster_wait();  // and so are those of the other blocks
  let_next_grid_start();

  if (warp >= B::kMultiplyingWarps) {
    if constexpr (B::kTradesRegisters) shrink_registers<40>();
    if (loads && elect_one()) block.load(loads_left, loader);
    __syncwarp();
    if (p.merges_in_cluster) cluster_wait();
  } else {
    if constexpr (B::kTradesRegisters) grow_registers<232>();
    if (warp == 0 && p.stores_by_tma && elect_one()) tma_prefetch_map(maps.patches);
    block.compute(warp, maps.patches);
  }
}

}  // namespace rungs::matmul::engine
