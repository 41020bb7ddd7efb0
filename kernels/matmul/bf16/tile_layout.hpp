// Where each BF16 element of a swizzled tile lies in shared memory.
#pragma once

#include "common/swizzle.hpp"

namespace rungs::matmul::bf16 {

// A wide tile is a row of panels, each as wide as the 32 banks.
constexpr int kPanelColumns = 64;
constexpr int kPanelRowBytes = 128;

// The pattern repeats every eight rows. Saying so lets the compiler fold the rest into constants.
RUNGS_HOST_DEVICE constexpr unsigned tile_offset(unsigned tile_rows, unsigned row,
                                                 unsigned column) {
  const unsigned row_start = (column / kPanelColumns * tile_rows + row) * kPanelRowBytes;
  const unsigned in_pattern = row % 8 * kPanelRowBytes + column % kPanelColumns * 2;
  return row_start + swizzled(in_pattern) % kPanelRowBytes;
}

}  // namespace rungs::matmul::bf16
