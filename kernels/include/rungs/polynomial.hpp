// output[i] = c[0] + c[1] x + ... + c[degree] x^degree, at x = input[i].
#pragma once

#include "rungs/rung.hpp"

namespace rungs::polynomial::f32 {

constexpr int kMaxDegree = 15;

struct Args {
  Index count = 0;  // at least 1
  int degree = 0;   // at most kMaxDegree
  float coefficients[kMaxDegree + 1] = {};
  const float* input = nullptr;
  float* output = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::polynomial::f32
