// My softmax on the CPU: one loop over every row.
//
// Edit this file, then check and time it with `rungs try`.
#include <cmath>

#include "rungs/softmax.hpp"

namespace rungs::softmax::f32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  for (Index i = 0; i < args.rows; ++i) {
    const float* input = args.input + i * args.columns;
    float* output = args.output + i * args.columns;
    float largest = -INFINITY;
    for (int column = 0; column < args.columns; ++column) largest = fmaxf(largest, input[column]);
    double sum = 0;
    for (int column = 0; column < args.columns; ++column) sum += expf(input[column] - largest);
    for (int column = 0; column < args.columns; ++column) {
      output[column] = expf(input[column] - largest) / static_cast<float>(sum);
    }
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::softmax::f32
