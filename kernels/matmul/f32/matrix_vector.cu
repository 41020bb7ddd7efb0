// Each line of the matrix is read by a team of threads, with many loads in flight; the vector comes
// from L1. The fewer the lines, the larger the team, and a few long lines are also cut into slices.
#include "matmul/f32/matrix_vector.cuh"

#include <algorithm>
#include <bit>

#include "common/launch.cuh"
#include "matmul/epilogue.hpp"
#include "matmul/split/product.hpp"

namespace rungs::matmul::f32 {
namespace {

using split::Product;

constexpr int kMostThreads = 512;
constexpr int kQuadsInFlight = 8;
constexpr int kFloatsInFlight = 16;

struct Plan {
  int team;  // threads that share a line; a power of two
  int block_lines;
  int slices;
  int slice_depth;
};

__device__ float dot(float a, float b) { return a * b; }
__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + (a.z * b.z + a.w * b.w); }

// Sums the terms member, member + team, and so on below `count`. Each batch starts from zero, which
// keeps the chain of roundings short.
template <int kBatch, class Load>
__device__ float share_of_sum(const Load* line, Index line_stride, const Load* vector,
                              Index vector_stride, int member, int team, int count) {
  line += member * line_stride;
  vector += member * vector_stride;
  float total = 0;
  for (int left = count - member; left > 0; left -= kBatch * team) {
    Load loaded[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i, line += team * line_stride) {
      loaded[i] = i * team < left ? *line : Load{};
    }
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kBatch; ++i, vector += team * vector_stride) {
      sum += dot(loaded[i], i * team < left ? *vector : Load{});
    }
    total += sum;
  }
  return total;
}

// The grid's x counts the vectors and then the blocks of lines; its y is the slice. With slices,
// the sums go to `partials`, after a 1 that lets this same kernel add them up.
__global__ void __launch_bounds__(kMostThreads, 2)
    matrix_vector(Product product, Plan plan, float* partials) {
  __shared__ float sums[kMostThreads];
  // Neighbouring threads read neighbouring addresses, whichever way the matrix is stored.
  const bool along = product.a.runs_along_depth();
  const int member = along ? threadIdx.x % plan.team : threadIdx.x / plan.block_lines;
  const int local_line = along ? threadIdx.x / plan.team : threadIdx.x % plan.block_lines;
  const Index row = Index{blockIdx.x / product.b.lines} * plan.block_lines + local_line;
  const int column = blockIdx.x % product.b.lines;
  const int start = blockIdx.y * plan.slice_depth;
  const int left = row < product.a.lines ? product.depth - start : 0;
  const int count = left < plan.slice_depth ? left : plan.slice_depth;

  const float* const line = product.a.at(row, start);
  const float* const vector = product.b.at(column, start);
  const bool in_quads = along && product.b.runs_along_depth() && count % 4 == 0 &&
                        is_aligned(line, sizeof(float4)) && is_aligned(vector, sizeof(float4));
  sums[threadIdx.x] =
      in_quads ? share_of_sum<kQuadsInFlight>(reinterpret_cast<const float4*>(line), 1,
                                              reinterpret_cast<const float4*>(vector), 1, member,
                                              plan.team, count / 4)
               : share_of_sum<kFloatsInFlight>(line, product.a.depth_stride, vector,
                                               product.b.depth_stride, member, plan.team, count);
  const int member_stride = along ? 1 : plan.block_lines;
  for (int half = plan.team / 2; half > 0; half /= 2) {
    __syncthreads();  // the sums of the level before are written
    if (member < half) sums[threadIdx.x] += sums[threadIdx.x + half * member_stride];
  }
  if (member != 0 || row >= product.a.lines) return;
  if (plan.slices == 1) {
    store_result(product.c_at(row, column), sums[threadIdx.x], product.alpha, product.beta);
    return;
  }
  partials[1 + row * plan.slices + blockIdx.y] = sums[threadIdx.x];
  if (row == 0 && blockIdx.y == 0) partials[0] = 1;
}

int power_of_two_above(Index count) { return std::bit_ceil(static_cast<unsigned>(count)); }

Plan make_plan(const Product& product) {
  constexpr Index kBusyThreads = 1 << 17;  // enough to keep a large card's memory busy
  constexpr int kWarp = 32;
  constexpr int kSectorFloats = 8;
  constexpr int kFewestThreads = 128;
  constexpr int kLongShare = 128;  // terms for one thread that take longer than a second launch
  constexpr int kMostSlices = 1024;
  const bool along = product.a.runs_along_depth();
  const Index lines = Index{product.a.lines} * product.b.lines;
  const Index wanted = std::max<Index>(kBusyThreads / lines, along ? kWarp : 1);
  const Index useful = ceil_div(product.depth, along ? 2 * 4 : kFloatsInFlight);
  const Index largest = along ? kMostThreads : kMostThreads / kSectorFloats;
  const int team = power_of_two_above(std::min({wanted, useful, largest}));
  const int block_lines = std::max(team, along ? kFewestThreads : kMostThreads) / team;

  const Index share = ceil_div(product.depth, team);
  const Index threads = round_up(product.a.lines, block_lines) * team;
  if (product.b.lines > 1 || share < kLongShare || 2 * threads > kBusyThreads) {
    return {team, block_lines, 1, product.depth};
  }
  const Index slices =
      std::min<Index>({kBusyThreads / threads, share / kFloatsInFlight, kMostSlices});
  const int depth = round_up(ceil_div(product.depth, slices), kWarp);
  return {team, block_lines, static_cast<int>(ceil_div(product.depth, depth)), depth};
}

void launch(const Product& product, float* partials, Stream stream) {
  const Plan plan = make_plan(product);
  const dim3 blocks(ceil_div(product.a.lines, plan.block_lines) * product.b.lines, plan.slices);
  launch_kernel(matrix_vector, Grid{blocks, dim3(plan.team * plan.block_lines)}, stream, product,
                plan, partials);
  if (plan.slices == 1) return;
  Product sum = product;  // too short to be sliced again
  sum.a = {partials + 1, plan.slices, 1, product.a.lines};
  sum.b = {partials, 0, 0, 1};
  sum.depth = plan.slices;
  launch(sum, nullptr, stream);
}

}  // namespace

std::size_t matrix_vector_workspace_bytes(const Args& args) {
  const Product product = split::product_of(args).upright();
  const Index slices = make_plan(product).slices;
  return slices == 1 ? 0 : sizeof(float) * (1 + slices * product.a.lines);
}

void launch_matrix_vector(const Args& args, Stream stream) {
  launch(split::product_of(args).upright(), static_cast<float*>(args.workspace), stream);
}

}  // namespace rungs::matmul::f32
