// Tiles of BF16 elements in shared memory.
#pragma once

#include <cuda_bf16.h>

#include "matmul/bf16/tile_layout.hpp"

namespace rungs::matmul::bf16 {

using Element = __nv_bfloat16;

template <int Rows, int Columns>
struct alignas(32) PlainTile {
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;

  __device__ Element* at(int row, int column) { return &elements[row][column]; }

  Element elements[Rows][Columns];
};

// Only the eight elements from a multiple of eight onwards are neighbours in memory.
template <int Rows, int Columns>
struct alignas(8 * kPanelRowBytes) SwizzledTile {
  static_assert(Rows % 8 == 0 && Columns % kPanelColumns == 0);
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;

  __device__ Element* at(int row, int column) {
    return reinterpret_cast<Element*>(bytes + tile_offset(Rows, row, column));
  }

  unsigned char bytes[Rows * Columns * sizeof(Element)];
};

}  // namespace rungs::matmul::bf16
