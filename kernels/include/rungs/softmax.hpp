// Softmax by row: output = exp(input - the row's maximum) / the row's sum of those.
//
// A logit of -inf gives 0. A row that is all -inf, or that holds +inf or NaN, gives NaN throughout.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::softmax {

// Both types compute in FP32.
template <class T>
struct Arguments {
  // Each at least 1. The rows follow each other without gaps.
  int rows = 0;
  int columns = 0;
  const T* input = nullptr;
  T* output = nullptr;
  void* workspace = nullptr;
};

namespace f32 {
using Args = Arguments<float>;
using Rung = rungs::Rung<Args>;
}  // namespace f32

namespace bf16 {
using Args = Arguments<__nv_bfloat16>;
using Rung = rungs::Rung<Args>;
}  // namespace bf16

}  // namespace rungs::softmax
