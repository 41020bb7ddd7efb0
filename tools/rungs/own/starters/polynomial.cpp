// My polynomial on the CPU: one loop over every element.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/polynomial.hpp"

namespace rungs::polynomial::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  for (Index i = 0; i < args.count; ++i) {
    float sum = 0;
    for (int power = args.degree; power >= 0; --power) {
      sum = sum * args.input[i] + args.coefficients[power];
    }
    args.output[i] = sum;
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::polynomial::f32
