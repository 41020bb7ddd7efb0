// Instructions that change no result, only when or where something is done.
#pragma once

#include <type_traits>

namespace rungs {

// The same value, but what follows from it is worked out where it is used. The compiler would do
// that once, before the loops, and then lack the registers to keep it.
template <class T>
__device__ __forceinline__ T afresh(T value) {
  if constexpr (std::is_pointer_v<T>) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

__device__ __forceinline__ void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace rungs
