// How a row at any address divides into aligned 16-byte vectors and loose elements at its ends.
#pragma once

#include <cstdint>

#include "common/arithmetic.hpp"

namespace rungs::softmax {

constexpr unsigned kVectorBytes = 16;

struct RowCut {
  unsigned head;  // loose elements before the first vector
  unsigned vectors;
  unsigned loose;    // the head and the tail together
  unsigned between;  // elements in the vectors

  RUNGS_HOST_DEVICE constexpr unsigned loose_column(unsigned index) const {
    return index < head ? index : index + between;
  }
};

// A long row's vectors start on a cache line, so that no warp's access straddles an extra one.
// Where no vector can be aligned in both the input and the output, every element is loose.
RUNGS_HOST_DEVICE constexpr RowCut cut_row(std::uintptr_t input, std::uintptr_t output,
                                           unsigned columns, unsigned element_bytes) {
  constexpr unsigned kLineBytes = 128;
  constexpr unsigned kLongRowBytes = 16384;
  const unsigned alignment = columns >= kLongRowBytes / element_bytes ? kLineBytes : kVectorBytes;
  const unsigned head = (-output & (alignment - 1)) / element_bytes;
  if ((input - output) % kVectorBytes != 0 || head >= columns) return {columns, 0, columns, 0};
  const unsigned per_vector = kVectorBytes / element_bytes;
  const unsigned vectors = (columns - head) / per_vector;
  return {head, vectors, columns - vectors * per_vector, vectors * per_vector};
}

}  // namespace rungs::softmax
