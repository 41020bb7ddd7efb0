// Vectorized tanh: 16-byte accesses keep memory busy, and the precise function hides behind them.
//
// Before: cheaper arithmetic bought little, because each thread waited on only 4 bytes.
// Change: a thread moves a float4, and goes back to tanhf.
// Watch:  the speed of a copy, with the error of the precise rung.
#include <cmath>

#include "common/elementwise.cuh"
#include "rungs/tanh.hpp"

namespace rungs::tanh::f32 {
namespace {

__global__ void vectorized(Args args) {
  map_vector(args.input, args.output, args.count, [](float x) { return tanhf(x); });
}

void launch(const Args& args, Stream stream) {
  launch_kernel(vectorized, thread_per_vector(args.count), stream, args);
}

const char* declines(const Args& args) { return declines_unaligned(args.input, args.output); }

}  // namespace

extern const Rung vectorized_rung{.launch = launch, .declines = declines};

}  // namespace rungs::tanh::f32
