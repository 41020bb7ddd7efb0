// Follows a plan: pack, multiply, complete the tiles that were cut along K, and redo what failed.
#include "core/reduce.cuh"
#include "matmul/split/planner.hpp"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/verdict.cuh"

namespace rungs::matmul::split {
namespace {

// A cut tile is judged only once its parts have been added up.
struct JudgeAndStore {
  static constexpr int kBlocksPerSm = 2;
  Work work;

  RUNGS_HOST_DEVICE Tile extent() const { return {work.output.rows, work.output.columns}; }

  __device__ __forceinline__ auto start(Fragment square) const {
    const SquareScales scales =
        is_packed() ? SquareScales::of(rows(square), columns(square)) : SquareScales{};
    return [this, square, scales](const float4(&halves)[2]) {
      const auto& [top, bottom] = halves;
      float sums[] = {top.x, top.y, bottom.x, bottom.y, top.z, top.w, bottom.z, bottom.w};
      // The usual case has code of its own, as each jump over the rest misses the instruction
      // cache.
      if (__builtin_expect(work.output.epilogue.only_scales && scales.unscale_if_plain(sums),
                           true)) {
        scale_sums(sums, work.output.epilogue.alpha);
        return store(sums, work.output, square);
      }
      finish_any(sums, square);
    };
  }

  __device__ bool is_packed() const { return work.packed_left.scales != nullptr; }
  __device__ const LineScale* rows(Fragment square) const {
    return work.packed_left.scale(square.batch, square.rows.first - lane_index() / 4);
  }
  __device__ const LineScale* columns(Fragment square) const {
    return work.packed_right.scale(square.batch, square.left);
  }

  __device__ __forceinline__ void finish_any(float (&sums)[kSquareSums], Fragment square) const {
    const unsigned failed =
        is_packed() ? unscale_and_judge(work, square, rows(square), columns(square), sums)
                    : judge(sums);
    if (failed != 0) {
      if (defer(work, square, failed)) return;
      recompute(work, square, sums);
    }
    apply(sums, work.output, work.output.epilogue.alpha, square);
    store(sums, work.output, square);
  }
};

}  // namespace

void Planner::launch(const Plan& plan, Stream stream) const {
  if (launch_if_no_product(product_, stream)) return;
  const Schedule cut = schedule(plan);
  Workspace workspace(workspace_);
  const Work work = lay_out(plan, cut, workspace);
  if (plan.packs) {
    launch_pack(work, stream);
    launch_packed(work, stream);
  } else {
    launch_streamed(work, stream);
  }
  launch_reduction<true>(work.slots, cut, InFragments{}, JudgeAndStore{work}, stream);
  if (work.failures.tiles > 0) launch_redo(work, stream);
}

}  // namespace rungs::matmul::split
