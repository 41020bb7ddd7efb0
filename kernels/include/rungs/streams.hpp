// A round trip: upload x, compute y = 2x + 1 and then y^2 in two kernels, and download the result.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::streams::f32 {

struct Args {
  Index count = 0;               // at least 1
  const float* input = nullptr;  // in host memory
  float* output = nullptr;       // in host memory
  // If set, called on a thread of the driver once all of `output` has arrived. It must not call
  // CUDA.
  void (*on_done)(void* context) = nullptr;
  void* context = nullptr;
  void* workspace = nullptr;  // in device memory

  bool operator==(const Args&) const = default;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::streams::f32
