// The barriers through which a producer hands a ring of shared-memory stages to consumers (sm_90).
#pragma once

#include "common/mbarrier.cuh"

namespace rungs {

// Both sides count their turns from 0 and never start again, so they agree on stage and parity.
template <int kStages>
class StageRing {
 public:
  // One thread calls it, then the block or the cluster synchronises.
  __device__ void init(unsigned releases_per_turn, unsigned fills_per_turn = 1) {
    for (int stage = 0; stage < kStages; ++stage) {
      full_[stage].init(fills_per_turn);
      empty_[stage].init(releases_per_turn);
    }
    fence_barrier_init();
  }

  // Producer: waits until the turn's stage is free, and returns the barrier for its `bytes`.
  __device__ Mbarrier& acquire(unsigned turn, unsigned bytes) {
    wait_until_free(turn);
    full_[turn % kStages].arrive_expecting(bytes);
    return full_[turn % kStages];
  }

  // The same for producers that fill the stage themselves, and then arrive at the barrier.
  __device__ Mbarrier& acquire(unsigned turn) {
    wait_until_free(turn);
    return full_[turn % kStages];
  }

  // Producer: waits until all its `turns` were released, after which no peer touches this block.
  __device__ void drain(unsigned turns) {
    for (int stage = 0; stage < kStages; ++stage) wait_until_free(turns + stage);
  }

  __device__ void wait_until_full(unsigned turn) { full_[turn % kStages].wait(turn / kStages % 2); }
  __device__ void release(unsigned turn) { empty_[turn % kStages].arrive(); }
  __device__ void release_at(unsigned turn, unsigned rank) {
    empty_[turn % kStages].arrive_at(rank);
  }

 private:
  // The first lap asks for the phase before the first, and so does not wait.
  __device__ void wait_until_free(unsigned turn) {
    empty_[turn % kStages].wait((turn / kStages + 1) % 2);
  }

  Mbarrier full_[kStages];
  Mbarrier empty_[kStages];
};

}  // namespace rungs
