// The first step of the rungs that add their products straight into C.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul::f32 {

// C = beta * C. With beta = 0, C may hold anything, NaN included, so it is not read.
inline void scale_c(const Args& args) {
  for (Index row = 0; row < args.m; ++row) {
    float* c = args.c + row * args.ldc;
    for (Index column = 0; column < args.n; ++column) {
      c[column] = args.beta == 0 ? 0 : args.beta * c[column];
    }
  }
}

}  // namespace rungs::matmul::f32
