// The kernel that splits as it goes. It wins where an operand is used only once or twice, and on
// small problems.
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "core/reduce.cuh"
#include "matmul/split/slow_path.cuh"
#include "matmul/split/streamed.cuh"

namespace rungs::matmul::split {
namespace {

using streamed::kThreads;
using streamed::Shared;

template <int kColumns>
__global__ void __launch_bounds__(kThreads, 1) split_streamed(const __grid_constant__ Work work) {
  warm(work);
  auto& shared = *dynamic_shared<Shared<kColumns>>();
  shared.init();
  let_next_grid_start();
  const Schedule& schedule = work.schedule;
  const auto finish = [&](auto& totals, int index, const Job& job, int top) {
    const Fragment fragment = Fragment::at(job, top);
    if (!job.whole()) {
      store_part(totals, work.slots, {kBlockRows, kColumns}, job.slot, {top, 0}, fragment,
                 {work.output.rows, work.output.columns});
      if (index + schedule.workers >= schedule.jobs) return false;
    }
    if (index >= schedule.whole_tiles) return true;  // not an `else`, as in the packed kernel
    const unsigned failed = judge(totals);
    apply(totals, work.output, work.output.epilogue.alpha, fragment);
    store(totals, work.output, fragment, failed);
    recompute_squares(work, fragment, failed);
    return true;
  };
  streamed::run(shared, work, [&](int index) { return schedule.job(index); }, finish);
}

template <int kColumns>
void launch(const Work& work, Stream stream) {
  launch_kernel(split_streamed<kColumns>,
                {dim3(work.schedule.workers), kThreads, sizeof(Shared<kColumns>)}, stream, work);
}

}  // namespace

void launch_streamed(const Work& work, Stream stream) {
  const int columns = work.schedule.order.tile.columns;
  const auto launcher = columns == 16   ? launch<16>
                        : columns == 32 ? launch<32>
                        : columns == 64 ? launch<64>
                                        : launch<128>;
  launcher(work, stream);
}

}  // namespace rungs::matmul::split
