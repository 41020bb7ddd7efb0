// The engine's Hopper kernels for E4M3.
#include "matmul/engine/hopper.cuh"

template struct rungs::matmul::engine::Hopper<rungs::matmul::E4m3>;
