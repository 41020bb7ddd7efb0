// The engine's Hopper kernels for BF16.
#include "matmul/engine/hopper.cuh"

template struct rungs::matmul::engine::Hopper<rungs::matmul::Bf16>;
