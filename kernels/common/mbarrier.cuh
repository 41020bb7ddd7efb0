// A barrier in shared memory that counts arriving threads and arriving bytes (sm_90).
#pragma once

#include "common/cluster.cuh"

namespace rungs {

// A phase ends when all its arrivals and all the bytes they announced are in. Phases alternate
// between parity 0 and 1, starting at 0; on a new barrier, wait(1) returns at once.
class Mbarrier {
 public:
  // One thread calls it, then fence_barrier_init(), then the block or the cluster synchronises.
  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  // Arrives, and keeps the phase open until copies have delivered `bytes` more.
  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives later, once every copy_async that this thread has started has landed.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address())
                 : "memory");
  }

  // Arrives at this barrier's twin in block `rank` of the cluster.
  __device__ void arrive_at(unsigned rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer_address(this, rank))
                 : "memory");
  }

  // Returns once the phase of this parity has ended.
  __device__ void wait(unsigned parity) {
    asm volatile(
        "{\n"
        ".reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again;\n"
        "}" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

  // The same for a wait that is usually long. The thread polls less often, which saves power.
  __device__ void wait_asleep(unsigned parity) {
    constexpr unsigned kLongestSleepNs = 2000;
    asm volatile(
        "{\n"
        ".reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1, %2;\n"
        "@!ended bra again;\n"
        "}" ::"r"(address()),
        "r"(parity), "r"(kLongestSleepNs)
        : "memory");
  }

  __device__ std::uint32_t address() const { return shared_address(&state_); }

 private:
  std::uint64_t state_;
};

// These two take peer_addresses, and a condition in place of a branch.
__device__ inline void arrive_in_cluster_if(bool condition, std::uint32_t barrier) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%1]; }" ::
          "r"(int{condition}),
      "r"(barrier)
      : "memory");
}

// Writes without waiting, and counts the bytes on a barrier of the same block.
__device__ inline void send_in_cluster_if(bool condition, std::uint32_t place, float4 value,
                                          std::uint32_t barrier) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0;"
      " @p st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
      " [%1], {%2, %3, %4, %5}, [%6]; }" ::"r"(int{condition}),
      "r"(place), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w), "r"(barrier)
      : "memory");
}

// Shows new barriers to the copy engine and to the rest of the cluster.
__device__ inline void fence_barrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Writes 8 bytes to the twin of `place` in block `rank`, and counts them on the twin of `landed`.
__device__ inline void send_to_peer(void* place, float2 value, Mbarrier& landed, unsigned rank) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];" ::
          "r"(peer_address(place, rank)),
      "f"(value.x), "f"(value.y), "r"(peer_address(&landed, rank))
      : "memory");
}

}  // namespace rungs
