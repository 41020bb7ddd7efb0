// cp.async (sm_80): copies from global to shared memory that use no registers and do not block.
#pragma once

#include <cstdint>

namespace rungs {

// Starts copying kBytes. Only the first `valid_bytes` are read, and the rest arrive as zeros, which
// pads a ragged edge. Both pointers are aligned to kBytes. memcheck wants all kBytes of the source
// to lie in its allocation even so.
template <int kBytes>
__device__ void copy_async(void* shared, const void* global, int valid_bytes = kBytes) {
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16);
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
  if constexpr (kBytes == 16) {  // only this size can bypass L1
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global),
                 "r"(valid_bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(global),
                 "n"(kBytes), "r"(valid_bytes)
                 : "memory");
  }
}

// Closes a group: the copies that this thread started since its last commit. It may be empty.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most the newest kPending of this thread's groups are unfinished. Other threads
// see the data only after a barrier.
template <int kPending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

}  // namespace rungs
