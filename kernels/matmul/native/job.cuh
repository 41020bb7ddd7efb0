// How a job starts and ends, on every card.
#pragma once

#include "core/reduce.cuh"
#include "matmul/native/kernels.hpp"

namespace rungs::matmul::native {

using namespace core;

__device__ inline bool is_wanted(const Work& work, const Job& job) {
  if (job.empty() || !work.flags) return !job.empty();
  const int down = ceil_div(work.product.output.rows, kFlaggedSide);
  const int across = ceil_div(work.product.output.columns, kFlaggedSide);
  return work.flags[(job.batch * down + job.corner.row / kFlaggedSide) * across +
                    job.corner.column / kFlaggedSide] != 0;
}

// `own` is where the warp's sums start in the tile.
template <int kRows, int kColumns>
__device__ __forceinline__ void prefetch_old_values(const Output<double>& output, const Job& job,
                                                    Corner own) {
#pragma unroll 1
  for (int top = 0; top < kRows && job.whole() && output.epilogue.beta != 0; top += 16) {
    prefetch_old<kColumns>(output, Fragment::at(job, own.row + top).from_square(own.column / 16));
  }
}

template <int kStrips, int kCount>
__device__ __forceinline__ void finish_job(double (&sums)[kStrips][kCount], const Work& work,
                                           Tile tile, int index, Corner own) {
  index = afresh(index);  // the job is worked out again, or its registers would spill
  const Output<double> output =
      Destination(work.product.output, work.slots, tile, work.schedule.job(index)).output;
#pragma unroll
  for (int i = 0; i < kStrips; ++i) {
    const Fragment strip = Fragment::at({0, own}, 16 * i);
    apply(sums[i], output, output.epilogue.alpha, strip);
    store(sums[i], output, strip);
  }
}

}  // namespace rungs::matmul::native
