// The narrow element types, and the rounding of sums to them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <type_traits>

namespace rungs::matmul::engine {

// Two 16-bit results in one register.
template <class Out>
__device__ std::uint32_t pack(float low, float high) {
  if constexpr (std::is_same_v<Out, __half>) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | std::uint32_t{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | std::uint32_t{pair.y} << 16;
  }
}

}  // namespace rungs::matmul::engine
