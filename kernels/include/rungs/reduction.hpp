// *sum = input[0] + ... + input[count - 1].
#pragma once

#include "rungs/rung.hpp"

namespace rungs::reduction::f32 {

struct Args {
  Index count = 0;  // at least 1
  const float* input = nullptr;
  float* sum = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::reduction::f32
