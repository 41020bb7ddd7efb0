// output[i] = a[i] + b[i].
#pragma once

#include "rungs/rung.hpp"

namespace rungs::vector_add::f32 {

struct Args {
  Index count = 0;  // at least 1
  const float* a = nullptr;
  const float* b = nullptr;
  float* output = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::vector_add::f32
