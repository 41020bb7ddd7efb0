#include "matmul/split/planner.hpp"

#include "matmul/split/panel.hpp"

namespace rungs::matmul::split {
namespace {

// A kernel that finds nothing to redo still takes over 1 us, which only a long product can spare.
constexpr double kLongMicroseconds = 80;

double width_of(const Planner::Plan& plan) { return plan.tile.columns / 128.0; }

// How many tiles the busiest block touches.
double tiles_touched(const Schedule& schedule) {
  const int parts = schedule.cut_tiles() == 0 ? 0 : schedule.share > 0 ? 2 : 1;
  return ceil_div(schedule.whole_tiles, schedule.workers) + parts;
}

}  // namespace

std::string Planner::name(const Plan& plan) {
  constexpr const char* kCuts[] = {"_none", "_aligned", "_even"};
  return (plan.packs ? "packed_" : "streamed_") + plan.tile.name() +
         kCuts[static_cast<int>(plan.cut)];
}

Schedule Planner::schedule(const Plan& plan) const {
  constexpr int kBandRows = 2048;
  // The streamed tiles' narrow side goes to the smaller operand.
  const Output<float> output = (plan.packs ? product_ : product_.upright()).output;
  const TileOrder order(product_.batch, output.rows, output.columns, plan.tile,
                        kBandRows / plan.tile.rows);
  const int k_tiles = ceil_div(product_.depth, plan.packs ? kPackedKTile : kRawKTile);
  const int wave = sms_ / (plan.tile.rows / kBlockRows);
  const int rest = order.count % wave;
  if (plan.cut == Cut::none || rest == 0) return {order, k_tiles, wave};
  if (plan.cut == Cut::stream_k) return Schedule::stream_k(order, k_tiles, wave);
  const int splits = ceil_div(k_tiles, ceil_div(k_tiles, wave / rest));
  return Schedule::split_k(order, k_tiles, wave, rest, splits, true);
}

Work Planner::lay_out(const Plan& plan, const Schedule& schedule, Workspace& workspace) const {
  auto* const slots = workspace.take<float>(schedule.slot_bytes());
  if (!plan.packs) return {product_.upright(), {}, {}, slots, schedule};
  const auto place = [&](const Operand<float>& operand) {
    const Index padded = round_up(operand.lines, plan.tile.rows);
    const Index lines = padded * operand.matrices(product_.batch);
    return Packed{
        workspace.take<std::byte>(lines / kPanelLines * schedule.k_tiles.value() * kPanelBytes),
        workspace.take<LineScale>(lines * sizeof(LineScale)),
        workspace.take<FaintDepths>(lines * sizeof(FaintDepths)), padded,
        lines > padded ? padded : 0};
  };
  Work work{product_, place(product_.left), place(product_.right), slots, schedule};
  if (packed_time(plan, schedule, {}) < kLongMicroseconds) return work;
  Failures& failures = work.failures;
  failures.tiles = schedule.order.count * (plan.tile.area() / (kBlockRows * kBlockRows));
  failures.tallies = workspace.take<Tally>(failures.tiles * sizeof(Tally));
  failures.failed = workspace.take<Place>(failures.tiles * sizeof(Place));
  failures.count = workspace.take<int>(sizeof(int));
  return work;
}

std::size_t Planner::workspace_bytes(const Plan& plan) const {
  Workspace workspace(nullptr);
  lay_out(plan, schedule(plan), workspace);
  return workspace.used();
}

double Planner::packed_time(const Plan& plan, const Schedule& schedule,
                            const Costs::Split& c) const {
  const int cluster_blocks = plan.tile.rows / kBlockRows;
  const auto lines = [&](const Operand<float>& operand) {
    return 1.0 * round_up(operand.lines, plan.tile.rows) * operand.matrices(product_.batch);
  };
  const double run = schedule.longest_run();
  const double busy =
      1.0 * schedule.order.count * schedule.k_tiles.value() * cluster_blocks / (sms_ * run);
  const double k_tile =
      c.packed_k_tile + c.throttling * busy + (cluster_blocks == 1) * c.without_cluster;
  const double multiplying =
      tiles_touched(schedule) * c.packed_tile + run * k_tile + schedule.share * c.missing_l2;
  const double packed_bytes = (lines(product_.left) + lines(product_.right)) * product_.depth * 4;
  return c.packed_start + multiplying * width_of(plan) + 2 * packed_bytes / c.bytes_per_us;
}

double Planner::streamed_time(const Plan& plan, const Schedule& schedule,
                              const Costs::Split& c) const {
  constexpr double kCachedBytes = 25e6;
  const auto [left, right, depth, batch, output] = product_.upright();
  const double left_bytes = 4.0 * left.lines * depth * left.matrices(batch);
  const double right_bytes = 4.0 * right.lines * depth * right.matrices(batch);
  // Stream-K's shares reach the same part of A at different times, so only a small A stays in L2.
  const bool rereads = schedule.share > 0 && left_bytes + right_bytes > kCachedBytes;
  const double bytes = left_bytes * (rereads ? schedule.order.across : 1) + right_bytes;
  // Pointers play no part: the workspace may be sized before they are known.
  const int unaligned = (left.leading() % 4 != 0) + (right.leading() % 4 != 0);
  const double k_tile =
      c.splitting_left + c.streamed_k_tile * width_of(plan) + unaligned * c.unaligned_operand;
  return c.streamed_start + tiles_touched(schedule) * c.streamed_tile * width_of(plan) +
         std::max(schedule.longest_run() * k_tile, bytes / c.bytes_per_us);
}

double Planner::microseconds(const Plan& plan, const Costs& costs) const {
  const Costs::Split& c = costs.split;
  const Schedule cut = schedule(plan);
  const double time = plan.packs ? packed_time(plan, cut, c) : streamed_time(plan, cut, c);
  if (cut.cut_tiles() == 0) return time;
  const double bytes = 4.0 * (cut.workers + cut.cut_tiles()) * plan.tile.area();
  return time + c.reduce_start + bytes / c.reduce_bytes_per_us +
         c.reduce_each_part * cut.k_tiles.value() / cut.longest_part();
}

}  // namespace rungs::matmul::split
