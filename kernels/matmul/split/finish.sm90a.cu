// Completes the tiles that several blocks shared: a warp adds up one patch, in a fixed order.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "matmul/split/kernels.hpp"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/verdict.cuh"

namespace rungs::matmul::split {
namespace {

constexpr int kWarps = 4;
constexpr int kPartsAtOnce = 8;
constexpr int kBlocksPerSm = 4;  // the slow path would otherwise take the registers of several

// The grid's x is the patch in a strip, y the group of strips in a tile, and z the shared tile.
__global__ void __launch_bounds__(kWarps* kLanes, kBlocksPerSm)
    split_finish(const __grid_constant__ Product product, const __grid_constant__ Schedule schedule,
                 const float* partials) {
  const int tile = schedule.whole_tiles + blockIdx.z;
  const int strip_in_tile = blockIdx.y * kWarps + threadIdx.x / kLanes;
  const TilePlace place = schedule.order[tile];
  const Strip patch = Strip{place.down * schedule.shape.rows + strip_in_tile * kStripRows,
                            place.across * schedule.shape.columns}
                          .from_patch(blockIdx.x);
  const int index = partial_index(strip_in_tile, blockIdx.x, schedule.shape.columns);
  const int first = schedule.first_block(tile);
  const int last = schedule.last_block(tile);
  wait_for_previous_grid();
  if (patch.top >= product.a.lines || patch.left >= product.b.lines) return;

  float sums[kPatchSums] = {};
  for (int block = first; block <= last; block += kPartsAtOnce) {
    float4 parts[kPartsAtOnce][2];
#pragma unroll
    for (int i = 0; i < 2 * kPartsAtOnce; ++i) {
      const auto* const part =
          reinterpret_cast<const float4*>(partials + schedule.partial_offset(block + i / 2, tile));
      parts[i / 2][i % 2] = block + i / 2 <= last ? part[index + i % 2 * kLanes] : float4{};
    }
    float batch[kPatchSums] = {};
#pragma unroll
    for (int i = 0; i < 2 * kPartsAtOnce; ++i) {
      const float4 quad = parts[i / 2][i % 2];
      float* const to = &batch[i % 2 * 4];
      to[0] += quad.x, to[1] += quad.y, to[2] += quad.z, to[3] += quad.w;
    }
#pragma unroll
    for (int i = 0; i < kPatchSums; ++i) sums[i] += batch[i];
  }
  const unsigned failed = product.a.scales == nullptr
                              ? judge(sums)
                              : unscale_and_judge(product, patch, product.a.scales + patch.top,
                                                  product.b.scales + patch.left, sums);
  if (failed == 0) {
    store_strip(product, patch, sums, 0);
  } else {
    recompute_patch(product, patch);
  }
}

}  // namespace

void launch_finish(const Product& product, const Schedule& schedule, const float* partials,
                   Stream stream) {
  if (schedule.shared_tiles() == 0) return;
  const dim3 blocks(schedule.shape.columns / kPatchColumns,
                    schedule.shape.rows / (kWarps * kStripRows), schedule.shared_tiles());
  launch_kernel(split_finish,
                Grid{.blocks = blocks, .threads = kWarps * kLanes, .overlaps_previous = true},
                stream, product, schedule, partials);
}

}  // namespace rungs::matmul::split
