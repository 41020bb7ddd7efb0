// A tiny network on one stream: a convolution, a matrix product and a softmax. It needs no nvcc.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <vector>

#include "rungs/run.hpp"

namespace {

void expect(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

float* upload(const std::vector<float>& values) {
  float* copy = nullptr;
  expect(cudaMalloc(&copy, values.size() * sizeof(float)));
  expect(cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return copy;
}

template <class Args>
void run_layer(Args args, cudaStream_t stream) {
  const std::size_t bytes = rungs::workspace_bytes(args);
  if (bytes > 0) expect(cudaMallocAsync(&args.workspace, bytes, stream));
  rungs::run(args, stream);
  expect(cudaGetLastError());
  if (bytes > 0) expect(cudaFreeAsync(args.workspace, stream));
}

}  // namespace

int main() try {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("Skipped: there is no GPU.");
    return 0;
  }
  const float* image = upload({1, 2, 3, 4, 5, 6, 7, 8, 9});
  const float* filter = upload({1, 0, 0, 1});
  const float* weights = upload({1, 0, 0, 1, 0, 1, 1, 0.125});
  float* features = upload(std::vector<float>(4));  // becomes 6 8 12 14
  float* logits = upload(std::vector<float>(2));    // becomes 20 21.75
  float* chances = upload(std::vector<float>(2));

  cudaStream_t stream = nullptr;
  expect(cudaStreamCreate(&stream));
  run_layer(rungs::conv2d::f32::Args{.shape = {.image = {3, 3}, .filter = {2, 2}},
                                     .input = image,
                                     .weights = filter,
                                     .output = features},
            stream);
  run_layer(rungs::matmul::f32::Args{.m = 1,
                                     .n = 2,
                                     .k = 4,
                                     .a = features,
                                     .lda = 4,
                                     .b = weights,
                                     .ldb = 2,
                                     .c = logits,
                                     .ldc = 2},
            stream);
  run_layer(rungs::softmax::f32::Args{.rows = 1, .columns = 2, .input = logits, .output = chances},
            stream);

  float result[2]{};
  expect(cudaMemcpyAsync(result, chances, sizeof result, cudaMemcpyDeviceToHost, stream));
  expect(cudaStreamSynchronize(stream));
  std::printf("%.4f %.4f\n", result[0], result[1]);
  return std::abs(result[0] - 1 / (1 + std::exp(1.75))) < 1e-6 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
