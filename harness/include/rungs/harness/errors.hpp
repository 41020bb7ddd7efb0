// The failures that callers tell apart.
#pragma once

#include <stdexcept>

namespace rungs::harness {

// The user asked for something impossible. The message is one line that names the cause.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A kernel faulted. CUDA refuses all further work in this process.
struct GpuLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace rungs::harness
