#include "matmul/split/plan.hpp"

#include <algorithm>
#include <limits>

#include "matmul/split/kernels.hpp"
#include "matmul/split/panel.hpp"

namespace rungs::matmul::split {
namespace {

// A model of the time in microseconds, fitted to sweeps of every plan. Only its ranking matters.
constexpr double kMemoryBytesPerUs = 2.85e6;

// What a block pays once, for each tile that it touches, and for each chunk. The last two are for
// every 128 columns of the tile.
struct Costs {
  double start;
  double tile;
  double chunk;
};
constexpr Costs kPacked{6.4, 2.5, 0.88};
constexpr Costs kStreamed{5.8, 2.0, 0.75};

double width_of(const Schedule& schedule) { return schedule.shape.columns / 128.0; }

double fixed_time(const Costs& costs, const Plan& plan, const Schedule& schedule) {
  const int shared = schedule.shared_tiles() == 0 ? 0 : plan.sharing == Sharing::even ? 2 : 1;
  const Index tiles = ceil_div(schedule.whole_tiles, schedule.blocks) + shared;
  return costs.start + tiles * costs.tile * width_of(schedule);
}

double packed_time(const Plan& plan, const Schedule& schedule, const f32::Args& args,
                   int multiprocessors) {
  constexpr double kThrottling = 0.2;  // with every SM busy, the power limit lowers the clock
  constexpr double kWithoutCluster = 0.06;
  constexpr double kMissingL2 = 0.16;  // even shares reach the same panels at different times
  const int cluster_blocks = plan.shape.rows / kBlockRows;
  const double lines = round_up(args.m, plan.shape.rows) + round_up(args.n, plan.shape.columns);
  const double run = schedule.longest_run();
  const double uncached = plan.sharing == Sharing::even ? schedule.share : 0;
  const double busy =
      1.0 * schedule.order.count() * schedule.chunks * cluster_blocks / (multiprocessors * run);
  const double chunk = kPacked.chunk + kThrottling * busy + (cluster_blocks == 1) * kWithoutCluster;
  return fixed_time(kPacked, plan, schedule) +
         (run * chunk + uncached * kMissingL2) * width_of(schedule) +
         2 * sizeof(float) * lines * args.k / kMemoryBytesPerUs;
}

double streamed_time(const Plan& plan, const Schedule& schedule, const f32::Args& args) {
  constexpr double kSplittingA = 0.47;
  constexpr double kUnalignedOperand = 0.29;
  constexpr double kCachedBytes = 25e6;
  const Product product = product_of(args).upright();
  const double a_bytes = 1.0 * sizeof(float) * product.a.lines * args.k;
  const double b_bytes = 1.0 * sizeof(float) * product.b.lines * args.k;
  // Even shares reach the same part of A at different times, so only a small A is found in L2.
  const bool rereads = plan.sharing == Sharing::even && a_bytes + b_bytes > kCachedBytes;
  const double bytes = a_bytes * (rereads ? schedule.order.tiles_across : 1) + b_bytes;
  // Pointers play no part: the workspace may be sized before they are known.
  const int unaligned = (args.lda % 4 != 0) + (args.ldb % 4 != 0);
  const double chunk =
      kSplittingA + kStreamed.chunk * width_of(schedule) + unaligned * kUnalignedOperand;
  return fixed_time(kStreamed, plan, schedule) +
         std::max(schedule.longest_run() * chunk, bytes / kMemoryBytesPerUs);
}

double finishing_time(const Schedule& schedule) {
  constexpr double kLaunch = 2.3;
  constexpr double kPartialBytesPerUs = 7.4e6;
  constexpr double kEachPart = 0.08;
  if (schedule.shared_tiles() == 0) return 0;
  return kLaunch + schedule.partial_bytes() / kPartialBytesPerUs +
         kEachPart * schedule.chunks / schedule.share;
}

double estimated_time(const Plan& plan, const f32::Args& args, int multiprocessors) {
  const Schedule schedule = schedule_for(plan, args, multiprocessors);
  return finishing_time(schedule) + (plan.method == Method::packed
                                         ? packed_time(plan, schedule, args, multiprocessors)
                                         : streamed_time(plan, schedule, args));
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
      const double time = estimated_time(plan, args, multiprocessors);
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
