// Schedules and costs the native method's plans.
#include "matmul/native/planner.hpp"

#include <cmath>

namespace rungs::matmul::native {

std::string Planner::name(const Plan& plan) {
  constexpr const char* kCuts[] = {"", "_split_k", "_stream_k"};
  return "sm" + std::to_string(plan.sm) + "_" + kTilings[plan.tiling].tile.name() +
         kCuts[static_cast<int>(plan.cut)];
}

const char* Planner::refusal(const Plan& plan) const {
  if (plan.sm > gpu_.sm) return "needs a later card";
  if (plan.sm == 90 && gpu_.sm != 90) return "needs sm_90a";
  return blocks_per_sm(kTilings[plan.tiling]) == 0 ? "needs more shared memory" : nullptr;
}

bool Planner::suits(const Plan& plan) const {
  if (plan.sm != (gpu_.sm == 90 ? 90 : gpu_.sm >= 80 ? 80 : 75)) return false;
  return !refusal(plan);
}

int Planner::blocks_per_sm(const Tiling& tiling) const {
  return std::min(tiling.blocks_per_sm, gpu_.shared_bytes_per_block / tiling.shared_bytes());
}

Schedule Planner::schedule(const Plan& plan) const {
  constexpr int kBandRows = 1536;
  constexpr int kShortestPart = 4;
  const Tiling& tiling = kTilings[plan.tiling];
  const TileOrder order(product_.batch, product_.left.lines, product_.right.lines, tiling.tile,
                        kBandRows / tiling.tile.rows);
  const int k_tiles = ceil_div(product_.depth, kKTile);
  const int wave = gpu_.multiprocessors * std::max(blocks_per_sm(tiling), 1);
  if (plan.cut == Cut::stream_k) return Schedule::stream_k(order, k_tiles, wave);
  const int last = plan.cut == Cut::split_k ? order.count % wave : 0;
  return Schedule::split_k(order, k_tiles, wave, last,
                           std::min(wave / std::max(last, 1), k_tiles / kShortestPart));
}

double Planner::microseconds(const Plan& plan, const Costs& costs) const {
  const Costs::Native& c = costs.native;
  const Schedule cut = schedule(plan);
  const Tile tile = cut.order.tile;
  const auto& [left, right, depth, batch, output] = product_;
  const double lines = std::min(tile.rows, left.lines) + std::min(tile.columns, right.lines);

  // An SM's K tiles take their turns at the tensor cores, and a block's each wait for the last.
  const bool aligned = left.has_aligned_rows && right.has_aligned_rows;
  const int parts = cut.share > 0 ? cut.workers : cut.jobs - cut.whole_tiles;
  const double k_tiles =
      1.0 * ceil_div(cut.whole_tiles, gpu_.multiprocessors) * cut.k_tiles.value() +
      1.0 * ceil_div(parts, gpu_.multiprocessors) * cut.longest_part();
  const double arithmetic =
      std::max(k_tiles * (c.multiply * tile.area() +
                          (aligned ? c.aligned_line : c.unaligned_line) * lines),
               cut.longest_run() * (c.lone_k_tile + c.lone_multiply * tile.area())) +
      ceil_div(cut.jobs, cut.workers) * (c.job + c.store * tile.area());

  // Stream-K's workers are at different depths, so L2 cannot merge their loads.
  const double values = std::max(1.0 * depth *
                                         (1.0 * left.lines * left.matrices(batch) +
                                          1.0 * right.lines * right.matrices(batch)) +
                                     1.0 * batch * left.lines * right.lines,
                                 lines * kKTile * cut.share * cut.workers);
  const double memory = values * sizeof(double) / c.bytes_per_us;

  const double reduction = (cut.share > 0 ? c.reduce_stream_k_start : c.reduce_start) +
                           cut.slot_bytes<double>() / c.reduce_bytes_per_us;
  // The two overlap, but never perfectly.
  return c.start + std::sqrt(std::hypot(arithmetic * arithmetic, memory * memory)) +
         (cut.cut_tiles() > 0 ? reduction : 0);
}

std::size_t Planner::workspace_bytes(const Plan& plan) const {
  return schedule(plan).slot_bytes<double>();
}

}  // namespace rungs::matmul::native
