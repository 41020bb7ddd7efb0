// The exponential that every GPU rung of softmax uses.
#pragma once

namespace rungs::softmax {

// __expf spends three more instructions on results below 2^-126. This flushes them to zero, which
// matters in BF16, where twice as many logits arrive each second.
__device__ inline float fast_exp(float x) {
  constexpr float kLog2E = 1.44269504F;
  float result = x * kLog2E;
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(result));
#else
  result = exp2f(result);  // the tests run these kernels on the CPU
#endif
  return result;
}

}  // namespace rungs::softmax
