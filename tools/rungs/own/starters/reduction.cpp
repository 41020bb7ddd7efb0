// My reduction on the CPU: one running sum.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/reduction.hpp"

namespace rungs::reduction::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  double sum = 0;
  for (Index i = 0; i < args.count; ++i) sum += args.input[i];
  *args.sum = static_cast<float>(sum);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::reduction::f32
