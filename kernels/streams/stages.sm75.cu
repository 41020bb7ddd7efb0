#include "common/elementwise.cuh"
#include "streams/stages.cuh"

namespace rungs::streams::f32 {
namespace {

__global__ void scale_and_shift(float* values, Index count) {
  map_vector(values, values, count, [](float x) { return 2 * x + 1; });
}

__global__ void square(float* values, Index count) {
  map_vector(values, values, count, [](float y) { return y * y; });
}

float* on_device(const Args& args, Chunk chunk) {
  return static_cast<float*>(args.workspace) + chunk.first;
}

bool is_pinned(const void* memory) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, memory);
  return attributes.type == cudaMemoryTypeHost;
}

}  // namespace

void upload(const Args& args, Chunk chunk, Stream stream) {
  cudaMemcpyAsync(on_device(args, chunk), args.input + chunk.first, chunk.count * sizeof(float),
                  cudaMemcpyHostToDevice, stream);
}

void compute(const Args& args, Chunk chunk, Stream stream) {
  const Grid grid = thread_per_vector(chunk.count);
  launch_kernel(scale_and_shift, grid, stream, on_device(args, chunk), chunk.count);
  launch_kernel(square, grid, stream, on_device(args, chunk), chunk.count);
}

void download(const Args& args, Chunk chunk, Stream stream) {
  cudaMemcpyAsync(args.output + chunk.first, on_device(args, chunk), chunk.count * sizeof(float),
                  cudaMemcpyDeviceToHost, stream);
}

void report_done(const Args& args, Stream stream) {
  if (args.on_done) cudaLaunchHostFunc(stream, args.on_done, args.context);
}

void launch_in_order(const Args& args, Stream stream) {
  const Chunk whole{0, args.count};
  upload(args, whole, stream);
  compute(args, whole, stream);
  download(args, whole, stream);
  report_done(args, stream);
}

std::size_t device_array_bytes(const Args& args) { return args.count * sizeof(float); }

const char* declines_pageable(const Args& args) {
  return is_pinned(args.input) && is_pinned(args.output)
             ? nullptr
             : "needs page-locked host arrays, as from cudaMallocHost";
}

}  // namespace rungs::streams::f32
