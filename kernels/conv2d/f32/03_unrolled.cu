// Unrolled convolution: the filter's size is a compile-time constant, so its loops disappear.
//
// Before: the loops over the filter spent more instructions on counting than on multiplying.
// Change: one kernel for each common filter. Its taps lie at fixed offsets, and load in a batch.
// Watch:  the same products take fewer instructions; shared-memory loads become the limit.
#include "conv2d/halo_tile.cuh"

namespace rungs::conv2d::f32 {
namespace {

template <int kHeight, int kWidth, int kFilters>
__global__ void __launch_bounds__(kTileThreads) unrolled(TiledLayer layer) {
  const HaloTile<kFilters> tile(layer);
  float sums[kFilters] = {};
  for (int channel = 0; channel < layer.group_channels; ++channel) {
    tile.stage(channel);
    __syncthreads();  // the patch is whole before anyone reads it

#pragma unroll
    for (int row = 0; row < kHeight; ++row) {
      const float* pixels = tile.window() + row * tile.pitch();
#pragma unroll
      for (int column = 0; column < kWidth; ++column) {
        const float pixel = pixels[column];
        const auto tap = tile.taps()[row * kWidth + column];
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

using Kernel = void (*)(TiledLayer);

template <int kHeight, int kWidth>
Kernel kernel_if_filter_is(const Shape& shape) {
  if (shape.filter != Extent{kHeight, kWidth} || shape.dilation != Extent{1, 1}) return nullptr;
  return filters_per_tile(shape) == 1 ? unrolled<kHeight, kWidth, 1>
                                      : unrolled<kHeight, kWidth, kManyFilters>;
}

Kernel kernel_for(const Shape& shape) {
  for (const auto match :
       {kernel_if_filter_is<1, 1>, kernel_if_filter_is<3, 3>, kernel_if_filter_is<5, 5>,
        kernel_if_filter_is<7, 7>, kernel_if_filter_is<1, 7>, kernel_if_filter_is<7, 1>}) {
    if (const Kernel kernel = match(shape)) return kernel;
  }
  return nullptr;
}

const char* declines(const Args& args) {
  if (!kernel_for(args.shape))
    return "it is compiled for undilated 1x1, 3x3, 5x5, 7x7, 1x7 and 7x1 filters";
  return declines_large_patches(args);
}

void launch(const Args& args, Stream stream) {
  const TiledLayer layer(args);
  launch_kernel(kernel_for(layer), layer.grid(), stream, layer);
}

}  // namespace

extern const Rung unrolled_rung{.launch = launch, .declines = declines};

}  // namespace rungs::conv2d::f32
