// PTX names a place in shared memory by a 32-bit address, not by a pointer.
#pragma once

#include <cstdint>

namespace rungs {

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

}  // namespace rungs
