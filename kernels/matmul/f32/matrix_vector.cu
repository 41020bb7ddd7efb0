// A warp reads one line of the matrix from end to end; the vector comes from L1.
#include "matmul/f32/matrix_vector.cuh"

#include "common/launch.cuh"
#include "matmul/epilogue.hpp"
#include "matmul/split/product.hpp"

namespace rungs::matmul::f32 {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = 4;
constexpr int kLoadsInFlight = 8;

__device__ float dot(float a, float b) { return a * b; }
__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + (a.z * b.z + a.w * b.w); }

// This lane's share of the sum. Each batch starts from zero, which keeps the chain of roundings
// short.
template <class Load>
__device__ float lane_sum(const Load* __restrict__ line, const Load* __restrict__ vector,
                          Index vector_stride, Index count) {
  float total = 0;
  for (Index start = threadIdx.x; start < count; start += kLoadsInFlight * kLanes) {
    Load loaded[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      loaded[i] = start + i * kLanes < count ? line[start + i * kLanes] : Load{};
    }
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Index at = start + i * kLanes;
      sum += dot(loaded[i], at < count ? vector[at * vector_stride] : Load{});
    }
    total += sum;
  }
  return total;
}

__global__ void __launch_bounds__(kLanes* kWarps) matrix_vector(split::Product product) {
  const Index row = Index{blockIdx.x} * kWarps + threadIdx.y;
  if (row >= product.a.lines) return;
  const float* const line = product.a.at(row, 0);
  const float* const vector = product.b.data;
  const bool in_quads = product.b.runs_along_depth() && product.depth % 4 == 0 &&
                        is_aligned(line, sizeof(float4)) && is_aligned(vector, sizeof(float4));
  float sum = in_quads ? lane_sum(reinterpret_cast<const float4*>(line),
                                  reinterpret_cast<const float4*>(vector), 1, product.depth / 4)
                       : lane_sum(line, vector, product.b.depth_stride, product.depth);
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
  }
  if (threadIdx.x == 0) store_result(product.c_at(row, 0), sum, product.alpha, product.beta);
}

}  // namespace

bool is_matrix_vector(const Args& args) {
  const split::Product product = split::product_of(args).upright();
  return product.b.lines == 1 && product.a.runs_along_depth();
}

void launch_matrix_vector(const Args& args, Stream stream) {
  const split::Product product = split::product_of(args).upright();
  launch_kernel(matrix_vector, {dim3(ceil_div(product.a.lines, kWarps)), dim3(kLanes, kWarps)},
                stream, product);
}

}  // namespace rungs::matmul::f32
