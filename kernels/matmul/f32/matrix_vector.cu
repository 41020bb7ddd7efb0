// Two kernels, one for each way that the matrix can be stored. Both read it once, in whole cache
// lines and with many loads in flight; the vector comes from L1.
#include "matmul/f32/matrix_vector.cuh"

#include "common/launch.cuh"
#include "matmul/epilogue.hpp"
#include "matmul/split/product.hpp"

namespace rungs::matmul::f32 {
namespace {

constexpr int kLanes = 32;
constexpr int kLineWarps = 4;
constexpr int kDepthWarps = 32;

__device__ float dot(float a, float b) { return a * b; }
__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + (a.z * b.z + a.w * b.w); }

template <class Load>
struct Strided {
  const Load* data;
  Index stride;

  __device__ Load at(Index i, Index count) const { return i < count ? data[i * stride] : Load{}; }
};

// Sums every 32nd term from `first` on. Each batch starts from zero, which keeps the chain of
// roundings short.
template <int kLoadsInFlight, class Load>
__device__ float share_of_sum(Strided<Load> line, Strided<Load> vector, Index first, Index count) {
  float total = 0;
  for (Index start = first; start < count; start += kLoadsInFlight * kLanes) {
    Load loaded[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) loaded[i] = line.at(start + i * kLanes, count);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      sum += dot(loaded[i], vector.at(start + i * kLanes, count));
    }
    total += sum;
  }
  return total;
}

__device__ void store_warp_sum(const split::Product& product, Index row, float sum) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
  }
  if (threadIdx.x == 0) store_result(product.c_at(row, 0), sum, product.alpha, product.beta);
}

// A warp reads one line from end to end.
__global__ void __launch_bounds__(kLanes* kLineWarps) matrix_vector_along(split::Product product) {
  const Index row = Index{blockIdx.x} * kLineWarps + threadIdx.y;
  if (row >= product.a.lines) return;
  const float* const line = product.a.at(row, 0);
  const float* const vector = product.b.data;
  const bool in_quads = product.b.runs_along_depth() && product.depth % 4 == 0 &&
                        is_aligned(line, sizeof(float4)) && is_aligned(vector, sizeof(float4));
  const float sum = in_quads ? share_of_sum<8, float4>({reinterpret_cast<const float4*>(line), 1},
                                                       {reinterpret_cast<const float4*>(vector), 1},
                                                       threadIdx.x, product.depth / 4)
                             : share_of_sum<16, float>({line, 1}, {vector, product.b.depth_stride},
                                                       threadIdx.x, product.depth);
  store_warp_sum(product, row, sum);
}

// A block takes 32 neighbouring lines, one for each lane, and its warps take turns along K.
__global__ void __launch_bounds__(kLanes* kDepthWarps)
    matrix_vector_across(split::Product product) {
  static_assert(kDepthWarps == kLanes, "the warps' sums are transposed");
  __shared__ float sums[kDepthWarps][kLanes + 1];
  const Index top = Index{blockIdx.x} * kLanes;
  const Index depth = top + threadIdx.x < product.a.lines ? product.depth : 0;
  sums[threadIdx.y][threadIdx.x] =
      share_of_sum<16, float>({product.a.at(top + threadIdx.x, 0), product.a.depth_stride},
                              {product.b.data, product.b.depth_stride}, threadIdx.y, depth);
  __syncthreads();  // every warp has written its sums
  if (top + threadIdx.y >= product.a.lines) return;
  store_warp_sum(product, top + threadIdx.y, sums[threadIdx.x][threadIdx.y]);
}

}  // namespace

void launch_matrix_vector(const Args& args, Stream stream) {
  const split::Product product = split::product_of(args).upright();
  const int lines = product.a.lines;
  if (product.a.runs_along_depth()) {
    launch_kernel(matrix_vector_along,
                  {dim3(ceil_div(lines, kLineWarps)), dim3(kLanes, kLineWarps)}, stream, product);
  } else {
    launch_kernel(matrix_vector_across, {dim3(ceil_div(lines, kLanes)), dim3(kLanes, kDepthWarps)},
                  stream, product);
  }
}

}  // namespace rungs::matmul::f32
