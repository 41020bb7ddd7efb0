// The libraries that matmul is measured against.
#pragma once

#include "matmul/shape.hpp"
#include "rungs/harness/contender.hpp"

namespace rungs::harness {

std::vector<Launcher> bind_openblas(Problem& problem);
std::string openblas_version();

// These three exist only in a build with CUDA.
std::vector<Launcher> bind_cublas(Problem& problem);
std::string cublas_version();
void cublas_product_f64(const MatmulShape& shape, const Tensor& a, const Tensor& b,
                        const Tensor& c);

}  // namespace rungs::harness
