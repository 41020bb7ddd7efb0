// C = alpha * A * B + beta * C, row-major.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::matmul {

// Every type sums in FP32.
struct F32 {
  using In = float;
  using Out = float;
};
struct Tf32 {  // stored as FP32, multiplied with 10 bits of fraction
  using In = float;
  using Out = float;
};
struct Bf16 {
  using In = __nv_bfloat16;
  using Out = __nv_bfloat16;
};
struct F16 {
  using In = __half;
  using Out = __half;
};
struct E4m3 {
  using In = __nv_fp8_e4m3;
  using Out = __nv_bfloat16;
};

template <class Type>
struct Arguments {
  // A is m x k, B is k x n and C is m x n, each size at least 1. A leading dimension counts the
  // elements from one stored row to the next.
  int m = 0;
  int n = 0;
  int k = 0;
  const typename Type::In* a = nullptr;
  Index lda = 0;
  const typename Type::In* b = nullptr;
  Index ldb = 0;
  typename Type::Out* c = nullptr;
  Index ldc = 0;
  float alpha = 1;
  float beta = 0;            // at 0, C is never read
  bool transpose_a = false;  // A is stored as k x m
  bool transpose_b = false;  // B is stored as n x k
  // E4m3 only: one factor for each operand, in device memory.
  const float* scale_a = nullptr;
  const float* scale_b = nullptr;
  void* workspace = nullptr;
};

namespace f32 {
using Args = Arguments<F32>;
using Rung = rungs::Rung<Args>;
}  // namespace f32

namespace tf32 {
using Args = Arguments<Tf32>;
using Rung = rungs::Rung<Args>;
}  // namespace tf32

namespace bf16 {
using Args = Arguments<Bf16>;
using Rung = rungs::Rung<Args>;
}  // namespace bf16

namespace f16 {
using Args = Arguments<F16>;
using Rung = rungs::Rung<Args>;
}  // namespace f16

namespace e4m3 {
using Args = Arguments<E4m3>;
using Rung = rungs::Rung<Args>;
}  // namespace e4m3

}  // namespace rungs::matmul
