// FP32 matmul on CUDA cores for a C of one row or one column, which is bound by memory.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul::f32 {

// Whether one operand is a vector and the other's lines are contiguous along K.
bool is_matrix_vector(const Args& args);

void launch_matrix_vector(const Args& args, Stream stream);

}  // namespace rungs::matmul::f32
