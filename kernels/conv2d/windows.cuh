// Gathers windows from the NCHW image straight into the registers that wgmma reads.
#pragma once

#include "conv2d/split_plans.hpp"
#include "core/fragment.hpp"

namespace rungs::conv2d::f32 {

// One word names the filter's rows and, above them, its columns, so that one instruction tests a
// term against the padding. No window has the last bit, which marks the terms that fill up a K
// tile.
constexpr int kMostRowsAndColumns = 31;
constexpr unsigned kNowhere = 1U << kMostRowsAndColumns;

struct Tap {
  int offset;
  unsigned row_and_column;
};

__device__ inline Tap tap_of(const Im2col& layer, int index) {
  if (index >= layer.terms) return {0, kNowhere};
  const Term term = layer.term(index);
  return {term.offset, 1U << term.tap_row | 1U << (layer.filter.height + term.tap_column)};
}

// The terms of one K tile. In each run of eight, lane l of a warp needs l % 4 and l % 4 + 4.
class KTileTaps {
 public:
  struct alignas(16) Pair {
    Tap taps[2];
  };

  // A whole warp calls it.
  __device__ void fill(const Im2col& layer, int k_tile) {
    const int lane = threadIdx.x % kKTile;
    pairs_[lane / 8][lane % 4].taps[lane / 4 % 2] = tap_of(layer, k_tile * kKTile + lane);
  }

  __device__ Pair of_run(int run, int in_quad) const { return pairs_[run][in_quad]; }

 private:
  Pair pairs_[kKTile / 8][4];
};

struct Dilations {
  Divisor down;
  Divisor across;
};

// A bit for each of `taps` along one side, from `start` on, that falls on an image of this `size`.
__device__ inline unsigned taps_inside(int start, int size, int taps, const Divisor& dilation) {
  const auto taps_before = [&](int distance) {
    return distance <= 0 ? 0 : min((distance - 1) / dilation + 1, taps);
  };
  return (1U << taps_before(size - start)) - (1U << taps_before(-start));
}

constexpr int kGathered = kKTile / 2;  // by each thread, for each K tile

class Windows {
 public:
  // Those of the two pixels whose sums the thread holds.
  __device__ Windows(const Im2col& layer, const Dilations& dilations, core::RowPair pixels,
                     int group) {
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      const Pixel pixel = layer.pixel(which == 0 ? pixels.first : pixels.second);
      const unsigned rows =
          taps_inside(pixel.top, layer.image.height, layer.filter.height, dilations.down);
      const unsigned columns =
          taps_inside(pixel.left, layer.image.width, layer.filter.width, dilations.across);
      corner_[which] = layer.corner(pixel, group);
      outside_[which] = ~(rows | columns << layer.filter.height);
    }
  }

  // From now on it gathers zeros, and reads nothing.
  __device__ void close() { outside_[0] = outside_[1] = ~0U; }

  // Or else the compiler forms them anew for every pixel, which takes four more instructions.
  __device__ void hold_corners() { asm volatile("" : "+l"(corner_[0]), "+l"(corner_[1])); }

  __device__ void gather(const KTileTaps::Pair& pair, int run, float (&values)[kGathered]) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Tap tap = pair.taps[i / 2];
      const bool padding = tap.row_and_column & outside_[i % 2];
      values[4 * run + i] = padding ? 0.0F : __ldg(corner_[i % 2] + tap.offset);
    }
  }

 private:
  const float* corner_[2];
  unsigned outside_[2];
};

}  // namespace rungs::conv2d::f32
