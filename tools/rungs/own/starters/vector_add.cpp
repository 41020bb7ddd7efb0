// My vector add on the CPU: one loop over every element.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  for (Index i = 0; i < args.count; ++i) {
    args.output[i] = args.a[i] + args.b[i];
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::vector_add::f32
