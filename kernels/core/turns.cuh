// Makes a block's two multiplying warpgroups start their products in turn, so that one's other work
// meets the other's products (sm_90a).
#pragma once

#include "common/warpgroup.cuh"

namespace rungs::core {

// Both must take the same number of turns. It uses named barriers 1 and 2, and unless kNeeded does
// nothing.
template <bool kNeeded = true>
class Turns {
 public:
  // `warpgroup` is 0 or 1.
  __device__ explicit Turns(int warpgroup) : own_(warpgroup) {
    if (own_ == 1) hand_over();
  }
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  __device__ ~Turns() {
    if (own_ == 0) wait();
  }

  __device__ void wait() const {
    if (kNeeded) named_barrier_sync(1 + own_, kThreads);
  }
  __device__ void hand_over() const {
    if (kNeeded) named_barrier_arrive(2 - own_, kThreads);
  }

 private:
  static constexpr int kThreads = 2 * kWarpgroupThreads;
  int own_;
};

}  // namespace rungs::core
