// The FP64 product that matmul's reference is made from.
#pragma once

#include "matmul/shape.hpp"
#include "rungs/harness/tensor.hpp"

namespace rungs::harness {

// c = a * b, transposed as the shape says, on tensors without padding: plain loops in host memory,
// cuBLAS in device memory.
void product_f64(const MatmulShape& shape, const Tensor& a, const Tensor& b, const Tensor& c);

}  // namespace rungs::harness
