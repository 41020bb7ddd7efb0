// Multiplies raw FP32 tiles on the FP64 tensor cores (sm_90), where every product is exact.
#pragma once

#include "common/hints.cuh"
#include "common/mma_fp64.cuh"
#include "core/fragment.hpp"
#include "core/raw_tile.cuh"

namespace rungs::core {

constexpr int kWidenedStep = 8;

// A lane's view of a raw tile, from one square's first line on. Both swizzles only exclusive-or the
// bits of a line and a depth together, so the same code serves either.
template <int kLines>
class Widener {
 public:
  using Raw = RawTile<kLines>;

  __device__ Widener(bool along_depth, int square)
      : line_step_(sizeof(float) * (along_depth ? kRawKTile : 1)),
        depth_step_(sizeof(float) * (along_depth ? 1 : kLines)) {
    const unsigned line = square * kSquareSide + lane_index() / 4;
    const unsigned depth = lane_index() % 4;
    first_ = along_depth
                 ? Raw::template index<true>(line, depth)
                 : Raw::template index<false>(line, depth);  // NOLINT(misc-redundant-expression)
    first_ *= sizeof(float);
  }

  // The same view from a later depth on, of a tile that lies a multiple of its own size further.
  __device__ Widener from(unsigned depth, unsigned bytes = 0) const {
    Widener moved = *this;
    moved.first_ = afresh((first_ + bytes) ^ depth * depth_step_);
    return moved;
  }

  __device__ double operator()(const Raw& raw, unsigned line, unsigned depth) const {
    const unsigned offset = first_ ^ (line * line_step_ | depth * depth_step_);
    return *reinterpret_cast<const float*>(reinterpret_cast<const char*>(raw.values) + offset);
  }

 private:
  unsigned first_;  // all in bytes
  unsigned line_step_;
  unsigned depth_step_;
};

// Adds kWidenedStep terms to kDown x kAcross squares. Row i of `sums` is a fragment.
template <int kDown, int kAcross, class Sums, int kRows, int kColumns>
__device__ __forceinline__ void add_widened(Sums& sums, const RawTile<kRows>& left,
                                            const RawTile<kColumns>& right,
                                            const Widener<kRows>& of_left,
                                            const Widener<kColumns>& of_right) {
  double a[kDown][4];
#pragma unroll
  for (int i = 0; i < 4 * kDown; ++i) {
    a[i / 4][i % 4] = of_left(left, i / 4 * kSquareSide + i % 2 * 8, (i & 2) * 2);
  }
#pragma unroll
  for (int column = 0; column < kAcross * kSquareSide; column += 8) {
    const double near = of_right(right, column, 0);
    const double far = of_right(right, column, 4);
#pragma unroll
    for (int i = 0; i < kDown; ++i) mma_fp64(sums[i] + column / 2, a[i], near, far);
  }
}

}  // namespace rungs::core
