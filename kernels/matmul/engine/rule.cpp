#include "matmul/engine/rule.hpp"

#include <limits>

#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {
namespace {

double estimate_us(const Shape& shape, const Plan& plan, int multiprocessors) {
  const Schedule schedule = make_schedule(shape, plan, multiprocessors);
  const int splits = schedule.splits.value();
  const int room = multiprocessors / plan.sharing_blocks();
  const double rows = std::min(plan.tile.rows, shape.rows);
  const double columns = std::min(plan.tile.columns, shape.columns);
  const double multiply = plan.tile.rows * plan.tile.columns / 32.0 / 1600;
  const double load = (rows / plan.cluster_columns + columns / plan.cluster_rows) * 128 / 45e3;
  const double step = std::max(multiply, load) + 0.1 * load;
  const double whole = ceil_div(schedule.whole_areas, room) * (schedule.steps * step + 0.4);
  const double split = ceil_div(schedule.jobs - schedule.whole_areas, room) *
                       (ceil_div(schedule.steps, splits) * step + rows * columns / 1e4);
  const double merge = splits == 1 ? 0 : plan.merge == Merge::cluster ? 0.7 : 2.5;
  return whole + split + merge + (plan.sharing_blocks() > 1 ? 0.5 : 0);
}

}  // namespace

Plan choose_hopper_plan(const Shape& shape, int multiprocessors) {
  Plan best{};
  double shortest = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Plan& plan) {
    if (plan.splits > shape.steps() || stages_that_fit(shape, plan) < 3) return;
    const double time = estimate_us(shape, plan, multiprocessors);
    if (time < shortest) {
      shortest = time;
      best = plan;
    }
  };
  for (const Tile tile : kTiles) {
    for (const auto [down, across] : {Corner{1, 1}, Corner{2, 1}, Corner{1, 2}}) {
      const Index areas =
          ceil_div(shape.rows, tile.rows * down) * ceil_div(shape.columns, tile.columns * across);
      const int room = std::max(1, multiprocessors / (down * across));
      consider({tile, down, across});
      if (const int rest = areas % room; rest > 0) {
        consider({tile, down, across, std::min(room / rest, shape.steps())});
      }
    }
    if (tile.can_merge_in_cluster()) consider({tile, 1, 1, 2, Merge::cluster});
  }
  return best;
}

Plan choose_portable_plan(const Shape& shape, int multiprocessors) {
  // A part should be long enough to pay for writing and reading its sums.
  constexpr int kFewestSteps = 4;
  const Index tiles =
      ceil_div(shape.rows, kPortableTile.rows) * ceil_div(shape.columns, kPortableTile.columns);
  const Index splits = std::min<Index>(multiprocessors / tiles, shape.steps() / kFewestSteps);
  return {.tile = kPortableTile, .splits = std::max<int>(1, splits)};
}

}  // namespace rungs::matmul::engine
