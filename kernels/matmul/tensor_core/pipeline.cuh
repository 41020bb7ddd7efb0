// A block's shared memory, and one thread's place in its ring, whose length is chosen at launch.
#pragma once

#include "common/launch.cuh"
#include "common/stage_ring.cuh"
#include "matmul/tensor_core/plan.hpp"

namespace rungs::matmul::tensor_core {

using Ring = StageRing<kMostStages>;

constexpr int kMostWarps = 12;

struct Barriers {
  Ring ring;
  Mbarrier delivered;               // the sums that this block merges have come from its cluster
  Mbarrier asked;                   // both loaders have asked for one more of the first stages
  Mbarrier old_landed[kMostWarps];  // a warp's boxes of the old C; it sets its own up

  // One thread calls it, then the block or the cluster synchronises.
  __device__ void init(int multiplying_warps, int multicast_blocks) {
    delivered.init(multiplying_warps);
    asked.init(2);
    ring.init(multiplying_warps * multicast_blocks, 2);
  }
};
static_assert(sizeof(Barriers) <= kBarrierBytes);

// Behind a shuffle, the compiler keeps the address in a register, and does not work it out again
// from a slow special register in every step.
__device__ inline unsigned char* shared_memory_once() {
  const unsigned address = __shfl_sync(kAllLanes, shared_address(dynamic_shared<char>()), 0);
  return static_cast<unsigned char*>(__cvta_shared_to_generic(address));
}

struct Pipeline : Ring::Turn {
  // Lane r of a warp reports to block r of those that multicast, or lane 0 to its own block.
  __device__ Pipeline(unsigned char* shared, int stage_count, int multicast_blocks)
      : barriers(*reinterpret_cast<Barriers*>(shared)),
        memory(shared + kBarrierBytes),
        stages(stage_count),
        reports(lane_index() < multicast_blocks),
        reports_at(barriers.ring.first_release_at(
            multicast_blocks > 1 && reports ? lane_index() : cluster_rank())) {}

  __device__ void advance() { Turn::advance(stages); }
  __device__ void wait_until_full() { barriers.ring.wait_until_full(*this); }

  // Called by a whole warp. Every block that loads into the stage is told.
  __device__ void release(int read_stage, bool really = true) const {
    Ring::release_if(reports && really, reports_at, read_stage);
  }

  // After the block's last step: the stage so far `ahead`, once every warp has read it.
  __device__ unsigned char* spent_stage(int ahead, int stage_bytes) const {
    Turn turn = *this;
    for (; ahead > 0; --ahead) turn.advance(stages);
    barriers.ring.acquire(turn);
    return memory + turn.stage * stage_bytes;
  }

  Barriers& barriers;
  unsigned char* memory;
  int stages;
  bool reports;
  std::uint32_t reports_at;
};

}  // namespace rungs::matmul::tensor_core
