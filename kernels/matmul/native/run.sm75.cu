// Launches the native method's plans.
#include "core/reduce.cuh"
#include "matmul/native/planner.hpp"

namespace rungs::matmul::native {

void Planner::launch(const Plan& plan, Stream stream, const int* flags) const {
  if (launch_if_no_product(product_, stream)) return;
  const Tiling& tiling = kTilings[plan.tiling];
  const Schedule cut = schedule(plan);
  const Work work{product_, cut, workspace_, flags};
  // Where it can, the card deals the jobs to whichever SM is free. But producers need to look
  // ahead.
  const int blocks = cut.share > 0 || (tiling.producers && !flags) ? cut.workers : cut.jobs;
  if (plan.sm == 90) {
    launch_on_hopper(plan.tiling, work, blocks, stream);
  } else {
    launch_kernel(plan.sm == 80 ? kernel_for_sm80(plan.tiling) : kernel_for_sm75(),
                  Grid{dim3(blocks), dim3(tiling.threads()), std::size_t(tiling.shared_bytes())},
                  stream, work);
  }
  launch_reduction<false>(workspace_, cut, DoublesInRows{}, product_.output, stream);
}

void launch_flagged(const f64::Args& args, const int* flags, Stream stream) {
  const Planner planner(args, current_gpu());
  planner.launch(Planner::kPlans[search(planner, 0).plan], stream, flags);
}

}  // namespace rungs::matmul::native
