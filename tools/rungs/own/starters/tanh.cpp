// My tanh on the CPU: one loop over every element.
//
// Edit this file, then check and time it with `rungs try`.
#include <cmath>

#include "rungs/tanh.hpp"

namespace rungs::tanh::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  for (Index i = 0; i < args.count; ++i) {
    args.output[i] = tanhf(args.input[i]);
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::tanh::f32
