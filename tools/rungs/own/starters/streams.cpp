// My streams on the CPU: the same result, with no trip to the card.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/streams.hpp"

namespace rungs::streams::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  for (Index i = 0; i < args.count; ++i) {
    const float scaled = 2 * args.input[i] + 1;
    args.output[i] = scaled * scaled;
  }
  if (args.on_done) args.on_done(args.context);
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::streams::f32
