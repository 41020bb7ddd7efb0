// My atomics on the CPU: a histogram, counted by one thread.
//
// Edit this file, then check and time it with `rungs try`.
#include <algorithm>

#include "rungs/atomics.hpp"

namespace rungs::atomics::u32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  std::fill_n(args.counts, args.bins, 0);
  for (Index i = 0; i < args.count; ++i) {
    if (args.keys[i] < args.bins) ++args.counts[args.keys[i]];
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::atomics::u32
