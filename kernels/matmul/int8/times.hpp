// How long the kernels take, in microseconds. The host ranks plans by these times, and the device
// chooses the number of moduli.
#pragma once

#include "core/costs.hpp"
#include "matmul/int8/moduli.hpp"

namespace rungs::matmul::int8 {

// For one panel. `planes` is the number of bytes that stand for a value.
class Times {
 public:
  // `strips` counts those of both operands.
  constexpr Times(int strips, int k_tiles, int sms, const core::Costs& costs = {})
      : strips_(strips),
        k_tiles_(k_tiles),
        sms_(sms),
        job_(float(k_tiles * costs.int8.k_tile + costs.int8.job)),
        // Eight of the native method's K tiles make one of these.
        fp64_job_(float(8 * k_tiles *
                        (128 * 128 * costs.native.multiply + 256 * costs.native.aligned_line))),
        byte_(float(costs.int8.byte / sms)) {}

  RUNGS_HOST_DEVICE float reading(int planes) const { return moving(strips_ * k_tiles_, planes); }

  RUNGS_HOST_DEVICE float multiplying(int tiles, int planes) const {
    return waves(2 * tiles * planes) * job_;
  }

  // Packing, multiplying and reconstructing. A tile has as many values as two boxes.
  RUNGS_HOST_DEVICE float by_residues(int tiles, int planes) const {
    return reading(planes) + multiplying(tiles, planes) + moving(2 * tiles, planes);
  }

  // A block takes a quarter of a tile and all of K, so a lone tile costs as much as a wave.
  RUNGS_HOST_DEVICE float in_fp64(int tiles) const { return waves(4 * tiles) * fp64_job_; }

  // One count serves a whole panel. Given how many tiles need 14, 15, 16 or more, this is the count
  // that finishes first, or 0 to leave every tile to FP64. Whether the method pays at all is for
  // the caller to say, so it is always used if it can carry every tile, or if they are few.
  RUNGS_HOST_DEVICE int best_count(const int (&tiles)[kMostModuli - kFewestModuli + 2]) const {
    int all = 0;
    for (const int some : tiles) all += some;
    int best = 0;
    float least = in_fp64(all);
    for (int count = kFewestModuli, carried = 0; count <= kMostModuli; ++count) {
      if (tiles[count - kFewestModuli] == 0) continue;
      carried += tiles[count - kFewestModuli];
      const float time = by_residues(carried, count) + in_fp64(all - carried);
      if (time < least || (carried == all && best == 0) || 4 * all < sms_) {
        least = time;
        best = count;
      }
    }
    return best;
  }

 private:
  RUNGS_HOST_DEVICE float waves(int blocks) const { return float(ceil_div(blocks, sms_)); }

  // A double and its bytes, for each value in so many boxes.
  RUNGS_HOST_DEVICE float moving(int boxes, int planes) const {
    return float(boxes) * float(sizeof(double) + planes) * byte_;
  }

  int strips_;
  int k_tiles_;
  int sms_;
  float job_;
  float fp64_job_;
  float byte_;
};

}  // namespace rungs::matmul::int8
