// Unrolled polynomial: Horner's rule at a compile-time degree is one instruction a term.
//
// Before: most of the loop's instructions only kept the loop going.
// Change: (c2 x + c1) x + c0 needs no powers, and a kernel for each degree needs no loop.
// Watch:  the SASS is a straight run of FFMA, and memory is the limit again.
#include "common/elementwise.cuh"
#include "rungs/polynomial.hpp"

namespace rungs::polynomial::f32 {
namespace {

template <int kDegree>
__global__ void unrolled(Args args) {
  map_vector(args.input, args.output, args.count, [&](float x) {
    float sum = args.coefficients[kDegree];
#pragma unroll
    for (int term = kDegree - 1; term >= 0; --term) sum = sum * x + args.coefficients[term];
    return sum;
  });
}

template <int kDegree = kMaxDegree>
void launch(const Args& args, Stream stream) {
  if constexpr (kDegree > 0) {
    if (args.degree < kDegree) return launch<kDegree - 1>(args, stream);
  }
  launch_kernel(unrolled<kDegree>, thread_per_vector(args.count), stream, args);
}

const char* declines(const Args& args) { return declines_unaligned(args.input, args.output); }

}  // namespace

extern const Rung unrolled_rung{.launch = launch<>, .declines = declines};

}  // namespace rungs::polynomial::f32
