// The engine's Hopper kernels for TF32.
#include "matmul/engine/hopper.cuh"

template struct rungs::matmul::engine::Hopper<rungs::matmul::Tf32>;
