// FP32 matmul on CUDA cores for a C of very few rows or columns, which is bound by memory.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul::f32 {

// The smaller of M and N is at most this. The matrix is read once for each vector, from L2 after
// the first.
constexpr int kMostVectors = 4;

std::size_t matrix_vector_workspace_bytes(const Args& args);
void launch_matrix_vector(const Args& args, Stream stream);

}  // namespace rungs::matmul::f32
