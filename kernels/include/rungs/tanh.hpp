// output[i] = tanh(input[i]).
#pragma once

#include "rungs/rung.hpp"

namespace rungs::tanh::f32 {

// The largest relative errors, over all floats.
constexpr double kPreciseError = 0x1p-22;  // two units in the last place
constexpr double kApproxError = 0x1p-11;   // of the rung `approx`

struct Args {
  Index count = 0;  // at least 1
  const float* input = nullptr;
  float* output = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::tanh::f32
