// Naive convolution: one thread computes one output, straight from global memory.
//
// Before: a CPU loop visits the outputs one after another.
// Change: every output gets a thread, and neighbouring threads take neighbouring columns.
// Watch:  each product costs two global loads, a bounds test and the arithmetic of an address.
#include "common/launch.cuh"
#include "conv2d/layer.hpp"

namespace rungs::conv2d::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void naive(Layer layer) {
  const Index index = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (index < layer.outputs) layer.output[index] = convolve_at(layer, index);
}

void launch(const Args& args, Stream stream) {
  const Layer layer(args);
  launch_kernel(naive, {dim3(ceil_div(layer.outputs, kThreads)), dim3(kThreads)}, stream, layer);
}

}  // namespace

extern const Rung naive_rung{.launch = launch};

}  // namespace rungs::conv2d::f32
