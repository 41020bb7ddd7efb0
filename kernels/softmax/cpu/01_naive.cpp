// Naive CPU softmax: three passes over each row, for the maximum, the sum and the quotients.
//
// Before: nothing; this is the formula as written.
// Change: the maximum is subtracted first, which leaves the result alone and keeps exp finite.
// Watch:  the time goes into exp, one call for each element.
#include <algorithm>
#include <cmath>

#include "rungs/softmax.hpp"

namespace rungs::softmax::f32 {
namespace {

void cpu_naive(const Args& args, Stream /*unused*/) {
  for (Index row = 0; row < args.rows; ++row) {
    const float* input = args.input + row * args.columns;
    float* output = args.output + row * args.columns;
    const float maximum = *std::max_element(input, input + args.columns);
    double sum = 0;  // a float would stop growing on a very long row
    for (int column = 0; column < args.columns; ++column) {
      output[column] = std::exp(input[column] - maximum);
      sum += output[column];
    }
    for (int column = 0; column < args.columns; ++column) output[column] /= sum;
  }
}

}  // namespace

extern const Rung cpu_naive_rung{.launch = cpu_naive};

}  // namespace rungs::softmax::f32
