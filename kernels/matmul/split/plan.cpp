#include "matmul/split/plan.hpp"

#include <algorithm>
#include <limits>

#include "matmul/split/kernels.hpp"
#include "matmul/split/panel.hpp"

namespace rungs::matmul::split {
namespace {

constexpr double kBytesPerMicrosecond = 2.8e6;

double estimate_microseconds(const Plan& plan, const f32::Args& args, int multiprocessors) {
  const Schedule schedule = schedule_for(plan, args, multiprocessors);
  const double operand_bytes = 4.0 * (double{1} * args.m + args.n) * args.k;
  const double width = plan.shape.columns / 128.0;
  const double tiles = ceil_div(schedule.order.count(), schedule.blocks);
  double time = tiles * 1.5 * width;
  if (plan.method == Method::packed) {
    time += 4 + 2 * operand_bytes / kBytesPerMicrosecond;
    time += schedule.longest_run() * (0.1 + 1.05 * width);
  } else {
    time += std::max(schedule.longest_run() * (0.3 + 0.8 * width),
                     operand_bytes / kBytesPerMicrosecond);
  }
  if (schedule.shared_tiles() > 0) time += 2 + schedule.partial_bytes() / kBytesPerMicrosecond;
  return time;
}

}  // namespace

Schedule schedule_for(const Plan& plan, const f32::Args& args, int multiprocessors) {
  if (plan.method == Method::packed) {
    return make_schedule(args.m, args.n, plan.shape, ceil_div(args.k, kPackedChunk),
                         multiprocessors, plan.sharing);
  }
  return make_schedule(std::max(args.m, args.n), std::min(args.m, args.n), plan.shape,
                       ceil_div(args.k, kStreamedChunk), multiprocessors, plan.sharing);
}

Plan choose_plan(const f32::Args& args, int multiprocessors) {
  Plan best{};
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Method method, TileShape shape) {
    for (const Sharing sharing : {Sharing::none, Sharing::aligned, Sharing::even}) {
      const Plan plan{method, shape, sharing};
      const double time = estimate_microseconds(plan, args, multiprocessors);
      if (time < least) {
        least = time;
        best = plan;
      }
    }
  };
  for (const int columns : {128, 256}) consider(Method::packed, {columns, columns});
  for (const int columns : {16, 32, 64, 128}) consider(Method::streamed, {kBlockRows, columns});
  return best;
}

}  // namespace rungs::matmul::split
