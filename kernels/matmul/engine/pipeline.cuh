// The ring of stages between the warps that load and the warps that multiply. Unlike StageRing's,
// its length is chosen at launch.
#pragma once

#include "common/launch.cuh"
#include "common/mbarrier.cuh"
#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

struct Barriers {
  Mbarrier full[kMostStages];   // both operands have landed
  Mbarrier empty[kMostStages];  // every warp that reads them, in all sharing blocks, is done
  Mbarrier delivered;           // the sums that this block merges have come from its cluster
  Mbarrier asked;               // both loaders have asked for one more of the first stages

  // One thread calls it, then the block or the cluster synchronises.
  __device__ void init(int multiplying_warps, int sharing_blocks) {
#pragma unroll
    for (int stage = 0; stage < kMostStages; ++stage) {
      full[stage].init(2);
      empty[stage].init(multiplying_warps * sharing_blocks);
    }
    delivered.init(multiplying_warps);
    asked.init(2);
    fence_barrier_init();
  }
};
static_assert(sizeof(Barriers) <= kBarrierBytes);

// The block's shared memory. Behind a shuffle, the compiler keeps its address in a register, and
// does not work it out again from a slow special register in every step.
__device__ inline unsigned char* shared_memory_once() {
  const unsigned address = __shfl_sync(0xFFFFFFFF, shared_address(dynamic_shared<char>()), 0);
  return static_cast<unsigned char*>(__cvta_shared_to_generic(address));
}

// One thread's place in the ring.
struct Pipeline {
  // Lane r of a warp reports to sharing block r, or lane 0 to its own block.
  __device__ Pipeline(unsigned char* shared, int stage_count, int sharing_blocks)
      : barriers(*reinterpret_cast<Barriers*>(shared)),
        memory(shared + kBarrierBytes),
        stages(stage_count),
        reports(static_cast<int>(threadIdx.x % 32) < sharing_blocks),
        reports_at(peer_address(
            barriers.empty, sharing_blocks > 1 && reports ? threadIdx.x % 32 : cluster_rank())) {}

  __device__ void advance() {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }

  __device__ void wait_until_full() { barriers.full[stage].wait(parity); }
  __device__ void wait_until_empty() { barriers.empty[stage].wait_asleep(parity ^ 1); }

  // A block must not exit while a release is on its way to it. A barrier over the cluster would not
  // do, because it can overtake one.
  __device__ void wait_until_all_empty() {
#pragma unroll 1
    for (int i = 0; i < stages; ++i, advance()) wait_until_empty();
  }

  // Called by a whole warp. Every block that loads into the stage is told.
  __device__ void release(int read_stage, bool really = true) const {
    arrive_in_cluster_if(reports && really, reports_at + read_stage * sizeof(Mbarrier));
  }

  Barriers& barriers;
  unsigned char* memory;
  int stages;
  bool reports;
  std::uint32_t reports_at;
  int stage = 0;
  unsigned parity = 0;
};

}  // namespace rungs::matmul::engine
