// My streams: upload, two kernels and download, all on one stream.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/streams.hpp"

namespace rungs::streams::f32 {
namespace {

constexpr int kThreads = 256;

__global__ void my_scale(float* values, Index count) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) values[i] = 2 * values[i] + 1;
}

__global__ void my_square(float* values, Index count) {
  const Index i = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) values[i] *= values[i];
}

std::size_t workspace_bytes(const Args& args) { return args.count * sizeof(float); }

// Queue all the work on `stream`. Do not allocate or wait here.
void launch(const Args& args, Stream stream) {
  auto* values = static_cast<float*>(args.workspace);
  const std::size_t bytes = workspace_bytes(args);
  const unsigned blocks = (args.count + kThreads - 1) / kThreads;
  cudaMemcpyAsync(values, args.input, bytes, cudaMemcpyHostToDevice, stream);
  my_scale<<<blocks, kThreads, 0, stream>>>(values, args.count);
  my_square<<<blocks, kThreads, 0, stream>>>(values, args.count);
  cudaMemcpyAsync(args.output, values, bytes, cudaMemcpyDeviceToHost, stream);
  if (args.on_done) cudaLaunchHostFunc(stream, args.on_done, args.context);
}

}  // namespace

extern const Rung my_rung{.launch = launch, .workspace_bytes = workspace_bytes};

}  // namespace rungs::streams::f32
