// Vector add on a 3-D grid: the same array, seen as a stack of planes.
//
// Before: the naive rung's one-dimensional index was the position in the array.
// Change: a thread has three coordinates, and flattens them with x running fastest.
// Watch:  a warp still touches 32 neighbours, so the shape of the launch changes little.
#include <algorithm>

#include "common/launch.cuh"
#include "rungs/vector_add.hpp"

namespace rungs::vector_add::f32 {
namespace {

constexpr int kBlockX = 64;
constexpr int kBlockY = 2;
constexpr int kBlockZ = 2;
constexpr Index kMaxWidth = 1024;
constexpr Index kMaxHeight = 1024;

__global__ void grid_3d(Args args) {
  const Index x = blockIdx.x * kBlockX + threadIdx.x;
  const Index y = blockIdx.y * kBlockY + threadIdx.y;
  const Index z = blockIdx.z * kBlockZ + threadIdx.z;
  const Index width = gridDim.x * kBlockX;
  const Index height = gridDim.y * kBlockY;
  const Index i = (z * height + y) * width + x;
  if (i < args.count) args.output[i] = args.a[i] + args.b[i];
}

void launch(const Args& args, Stream stream) {
  const Index width = round_up(std::min(args.count, kMaxWidth), kBlockX);
  const Index height = round_up(std::min(ceil_div(args.count, width), kMaxHeight), kBlockY);
  const Index depth = ceil_div(args.count, width * height);
  const dim3 blocks(width / kBlockX, height / kBlockY, ceil_div(depth, kBlockZ));
  launch_kernel(grid_3d, {blocks, dim3(kBlockX, kBlockY, kBlockZ)}, stream, args);
}

}  // namespace

extern const Rung grid_3d_rung{.launch = launch};

}  // namespace rungs::vector_add::f32
