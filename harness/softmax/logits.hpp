// The inputs that softmax is checked and timed on.
#pragma once

#include "rungs/harness/random.hpp"

namespace rungs::harness {

// Row r of the special logits is of kind r % kSpecialRows.
enum class SpecialRow {
  high,         // around 10^4
  low,          // around -10^4
  half_masked,  // at random
  causal,       // masked from a random column on
  only_last,    // every other column is masked
  first_wins,   // 10^4 in the first column, and around -10^4 in the others
  rising,       // every logit is a new maximum, and the first ones underflow
  lowest,       // a mask made of a huge finite number, over the whole row
  fully_masked,
  with_nan,
  with_infinity,
};
inline constexpr int kSpecialRows = static_cast<int>(SpecialRow::with_infinity) + 1;

void draw_logits(Tensor& logits, const Draw& draw);

}  // namespace rungs::harness
