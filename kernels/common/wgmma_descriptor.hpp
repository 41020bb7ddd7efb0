// The 64-bit word by which wgmma finds an operand in shared memory.
//
// A tile is what TMA writes: swizzled rows as wide as the swizzle, aligned to eight rows.
#pragma once

#include <cstdint>

#include "common/swizzle.hpp"

namespace rungs {

// Which dimension runs along a row of the tile. Only 16-bit types can be MN-major.
enum class Major { k, mn };

struct Descriptor {
  std::uint32_t low;   // address, leading offset
  std::uint32_t high;  // stride offset, swizzle

  // The operand that starts `bytes` further on in the unswizzled tile.
  RUNGS_HOST_DEVICE constexpr Descriptor operator+(unsigned bytes) const {
    return {low + bytes / 16, high};
  }
  RUNGS_HOST_DEVICE constexpr std::uint64_t bits() const { return std::uint64_t{high} << 32 | low; }
};

RUNGS_HOST_DEVICE constexpr Descriptor make_descriptor(std::uint32_t address,
                                                       unsigned leading_bytes,
                                                       unsigned stride_bytes, Swizzle swizzle) {
  const unsigned mode = swizzle == Swizzle::none       ? 0
                        : swizzle == Swizzle::bytes128 ? 1
                        : swizzle == Swizzle::bytes64  ? 2
                                                       : 3;
  // In a cluster, the bits of an address above these 18 name the block.
  return {(address & 0x3FFFF) / 16 | leading_bytes / 16 << 16, stride_bytes / 16 | mode << 30};
}

// A row for each m or n. The next instruction along K is 32 bytes on.
RUNGS_HOST_DEVICE constexpr Descriptor k_major_descriptor(std::uint32_t address,
                                                          Swizzle swizzle = Swizzle::bytes128) {
  return make_descriptor(address, 16, 8 * static_cast<unsigned>(swizzle), swizzle);
}

// A row for each k. An operand wider than one row continues in further boxes, `box_bytes` apart.
// The next instruction along K is 16 rows on.
RUNGS_HOST_DEVICE constexpr Descriptor mn_major_descriptor(std::uint32_t address,
                                                           unsigned box_bytes,
                                                           Swizzle swizzle = Swizzle::bytes128) {
  return make_descriptor(address, box_bytes, 8 * static_cast<unsigned>(swizzle), swizzle);
}

}  // namespace rungs
