// The lines of an operand that the first wave of blocks starts on.
//
// TMA must fetch its map from memory before it can ask for any data. Plain prefetches need no map,
// so the idle warps of all blocks bring these lines into L2 during that first trip.
#pragma once

#include <bit>

#include "matmul/engine/operands.hpp"
#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {

// A window on the stored operand, which slides along K to where a split starts.
struct Preview {
  const unsigned char* data = nullptr;
  Index row_bytes = 0;
  int count = 0;          // of lines in the window
  int width_bits = 0;     // it is 2 to this many lines wide
  int rows_per_step = 0;  // 0 if a stored row runs along K
  int rows = 0;           // where the wanted part of the operand ends
  int lines = 0;

  // Null if the window has no such line.
  RUNGS_HOST_DEVICE constexpr const unsigned char* line(int index, int first_step) const {
    const unsigned row = (index >> width_bits) + static_cast<unsigned>(first_step) * rows_per_step;
    const int in_row = (index & ((1 << width_bits) - 1)) + (rows_per_step == 0 ? first_step : 0);
    const bool inside = index < count && row < static_cast<unsigned>(rows) && in_row < lines;
    return inside ? data + row * row_bytes + Index{in_row} * kLineBytes : nullptr;
  }
};

// `extent` is how many rows or columns of the result the first wave covers.
template <class In>
Preview make_preview(const Operand<In>& operand, int depth, Index extent,
                     const Schedule& schedule) {
  // Any more would only queue in front of the first stage.
  constexpr Index kMostLines = 4096;
  constexpr int kMostSteps = 4;
  constexpr int kLine = kLineBytes / sizeof(In);
  const int wanted = std::min<Index>(extent, operand.extent);
  const unsigned steps = std::bit_floor<unsigned>(
      std::clamp<Index>(kMostLines / wanted / schedule.first_wave_splits(), 1, kMostSteps));
  Preview preview{reinterpret_cast<const unsigned char*>(operand.data),
                  static_cast<Index>(operand.leading * sizeof(In))};
  if (operand.k_major) {
    preview.rows = wanted;
    preview.lines = schedule.steps;
    preview.width_bits = std::bit_width(steps - 1);
    preview.count = wanted << preview.width_bits;
  } else {
    preview.rows_per_step = kLine;
    preview.rows = depth;
    preview.lines = ceil_div(wanted, kLine);
    preview.width_bits = std::bit_width(preview.lines - 1U);
    preview.count = steps * kLine << preview.width_bits;
  }
  return preview;
}

}  // namespace rungs::matmul::engine
