// Tiled convolution: a block stages a patch of the image, halo included, in shared memory.
//
// Before: every thread fetched its whole window from global memory, and tested each pixel's bounds.
// Change: a block loads and tests each pixel once. Overlapping windows share it, and so do up to
//         kManyFilters filters.
// Watch:  global loads all but vanish; the bookkeeping of two short loops becomes the limit.
#include "conv2d/halo_tile.cuh"

namespace rungs::conv2d::f32 {
namespace {

template <int kFilters>
__global__ void __launch_bounds__(kTileThreads) tiled(TiledLayer layer) {
  const HaloTile<kFilters> tile(layer);
  float sums[kFilters] = {};
  for (int channel = 0; channel < layer.group_channels; ++channel) {
    tile.stage(channel);
    __syncthreads();  // the patch is whole before anyone reads it

    for (int row = 0; row < layer.filter.height; ++row) {
      const float* pixels = tile.window() + row * layer.dilation.height * tile.pitch();
      for (int column = 0; column < layer.filter.width; ++column) {
        const float pixel = pixels[column * layer.dilation.width];
        const auto tap = tile.taps()[row * layer.filter.width + column];
#pragma unroll
        for (int filter = 0; filter < kFilters; ++filter) {
          sums[filter] += pixel * tap.of_filter[filter];
        }
      }
    }
    __syncthreads();  // all have read this patch before it is overwritten
  }
  tile.store(sums);
}

void launch(const Args& args, Stream stream) {
  const TiledLayer layer(args);
  launch_kernel(filters_per_tile(layer) == 1 ? tiled<1> : tiled<kManyFilters>, layer.grid(), stream,
                layer);
}

}  // namespace

extern const Rung tiled_rung{.launch = launch, .declines = declines_large_patches};

}  // namespace rungs::conv2d::f32
