// Vectorized vector add: each thread moves 16 bytes with one instruction.
//
// Before: a thread waited on 4 bytes of each array, too few in flight to keep memory busy.
// Change: a thread loads and stores a float4. One thread finishes a ragged end float by float.
// Watch:  a quarter of the load instructions, and the bandwidth of a plain copy.
#include "common/elementwise.cuh"
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

__global__ void vectorized(Args args) {
  const Index first = flat_thread() * kVectorFloats;
  if (first + kVectorFloats <= args.count) {
    const float4 a = *reinterpret_cast<const float4*>(args.a + first);
    const float4 b = *reinterpret_cast<const float4*>(args.b + first);
    *reinterpret_cast<float4*>(args.output + first) =
        float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
  } else {
#pragma unroll 1
    for (Index i = first; i < args.count; ++i) args.output[i] = args.a[i] + args.b[i];
  }
}

void launch(const Args& args, Stream stream) {
  launch_kernel(vectorized, thread_per_vector(args.count), stream, args);
}

const char* declines(const Args& args) { return declines_unaligned(args.a, args.b, args.output); }

}  // namespace

extern const Rung vectorized_rung{.launch = launch, .declines = declines};

}  // namespace rungs::vector_add::f32
