// FP32 matmul on CUDA cores for a C of one row or one column, which is bound by memory.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul::f32 {

// M or N must be 1.
void launch_matrix_vector(const Args& args, Stream stream);

}  // namespace rungs::matmul::f32
