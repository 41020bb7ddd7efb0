// The layout that the teaching rungs assume, so that each shows one loop rather than four.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul {

template <class Type>
const char* declines_transposes(const Arguments<Type>& args) {
  return args.transpose_a || args.transpose_b ? "takes no transposed operand; auto does" : nullptr;
}

}  // namespace rungs::matmul
