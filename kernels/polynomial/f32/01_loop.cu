// Polynomial by a loop: the terms are added one by one, up to a degree known only at run time.
//
// Before: tanh showed that a little arithmetic hides behind 16-byte accesses.
// Change: each term costs two multiplications, a coefficient load, a count and a branch.
// Watch:  as the degree grows, issuing instructions takes over from memory as the limit.
#include "common/elementwise.cuh"
#include "rungs/polynomial.hpp"

namespace rungs::polynomial::f32 {
namespace {

// Without __grid_constant__, indexing the coefficients would copy `args` to local memory.
__global__ void loop(const __grid_constant__ Args args) {
  map_vector(args.input, args.output, args.count, [&](float x) {
    float sum = args.coefficients[0];
    float power = 1;
#pragma unroll 1  // or the compiler would take part of the next step by itself
    for (int term = 1; term <= args.degree; ++term) {
      power *= x;
      sum += args.coefficients[term] * power;
    }
    return sum;
  });
}

void launch(const Args& args, Stream stream) {
  launch_kernel(loop, thread_per_vector(args.count), stream, args);
}

const char* declines(const Args& args) { return declines_unaligned(args.input, args.output); }

}  // namespace

extern const Rung loop_rung{.launch = launch, .declines = declines};

}  // namespace rungs::polynomial::f32
