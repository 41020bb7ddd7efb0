// The engine's Hopper kernels for FP16.
#include "matmul/engine/hopper.cuh"

template struct rungs::matmul::engine::Hopper<rungs::matmul::F16>;
