// The XOR swizzle that TMA writes and wgmma reads, and that frees ldmatrix of bank conflicts.
#pragma once

#include "common/arithmetic.hpp"

namespace rungs {

// Named by the width of a row. Rows of 16 bytes have nothing to permute.
enum class Swizzle { none = 16, bytes32 = 32, bytes64 = 64, bytes128 = 128 };

// Where byte `offset` of a row-major tile is kept. The 16-byte chunks of each row are permuted so
// that the same chunk of eight successive rows covers all 32 banks.
RUNGS_HOST_DEVICE constexpr unsigned swizzled(unsigned offset,
                                              Swizzle swizzle = Swizzle::bytes128) {
  return offset ^ ((offset >> 3) & (static_cast<unsigned>(swizzle) - 16));
}

}  // namespace rungs
