// Naive CPU convolution: one output after another, each straight from the definition.
//
// Before: nothing; this is the formula as written, in convolve_at.
// Change: none. An output is the dot product of one filter with one window of the image.
// Watch:  every product pays for a bounds test, and waits for the sum before it.
#include "conv2d/layer.hpp"

namespace rungs::conv2d::f32 {
namespace {

void cpu_naive(const Args& args, Stream /*unused*/) {
  const Layer layer(args);
  for (Index index = 0; index < layer.outputs; ++index) {
    layer.output[index] = convolve_at(layer, index);
  }
}

}  // namespace

extern const Rung cpu_naive_rung{.launch = cpu_naive};

}  // namespace rungs::conv2d::f32
