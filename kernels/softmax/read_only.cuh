// A load that the compiler may move above stores, because the input is never written.
#pragma once

#include <cuda_bf16.h>

namespace rungs::softmax {

__device__ inline float read_only(const float* logit) { return __ldg(logit); }

// CUDA 12.1 has no __ldg for BF16 below sm_80.
__device__ inline float read_only(const __nv_bfloat16* logit) {
  return __uint_as_float(unsigned{__ldg(reinterpret_cast<const unsigned short*>(logit))} << 16);
}

}  // namespace rungs::softmax
