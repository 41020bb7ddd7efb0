#include "matmul/engine/rule.hpp"

#include <array>
#include <limits>

#include "matmul/engine/estimate.hpp"
#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {
namespace {

constexpr int kFewestStages = 3;

class Search {
 public:
  Search(const Shape& shape, int multiprocessors)
      : shape_(shape), multiprocessors_(multiprocessors) {}

  Plan run() {
    for (const Tile tile : tiles_for(shape_.in_bytes)) {
      // A smaller tile would hold all of it.
      if (tile.rows - 64 >= shape_.rows || tile.columns - 64 >= shape_.columns) continue;
      for (int per_sm = 1; per_sm <= tile.most_blocks_per_sm(); ++per_sm) {
        try_sharing(tile, per_sm);
        if (tile.can_merge_in_cluster()) try_cluster_splits(tile, per_sm);
      }
    }
    return best_;
  }

 private:
  Index count(Tile area) const {
    return ceil_div(shape_.rows, area.rows) * ceil_div(shape_.columns, area.columns);
  }

  void try_sharing(Tile tile, int per_sm) {
    // An operand is worth sharing if it is not too thin, and several tiles need it.
    constexpr int kThinnest = 32;
    const auto most_sharers = [](int extent, int tile_extent, int other_extent) {
      return other_extent <= kThinnest  ? 1
             : extent > 3 * tile_extent ? 4
             : extent > tile_extent     ? 2
                                        : 1;
    };
    const int most_down = most_sharers(shape_.rows, tile.rows, shape_.columns);
    const int most_across = most_sharers(shape_.columns, tile.columns, shape_.rows);
    for (int down = 1; down <= most_down; down *= 2) {
      for (int across = 1; across <= most_across && down * across <= kMostClusterBlocks;
           across *= 2) {
        Plan plan{tile, down, across, 1, Merge::workspace, per_sm};
        if (per_sm > 1 && down * across > 1 && count(tile) < multiprocessors_) continue;
        consider(plan);
        const int most = splits_that_fill(shape_, plan, multiprocessors_);
        for (const int fewer : {1, 2}) {
          plan.splits = std::min(most / fewer, shape_.steps() / (2 * fewer));
          if (plan.splits > 1) consider(plan);
        }
      }
    }
  }

  void try_cluster_splits(Tile tile, int per_sm) {
    for (const int splits : {2, 3, 4, 5, 6, kMostClusterBlocks}) {
      if (splits > shape_.steps()) return;
      if (count(tile) > clusters_at_once(splits, per_sm, multiprocessors_)) return;
      consider({tile, 1, 1, splits, Merge::cluster, per_sm});
    }
  }

  void consider(const Plan& plan) {
    if (stages_that_fit(shape_, plan) < kFewestStages) return;
    const double time = estimated_time(shape_, plan, multiprocessors_);
    if (time < shortest_) {
      shortest_ = time;
      best_ = plan;
    }
  }

  const Shape& shape_;
  int multiprocessors_;
  Plan best_{};
  double shortest_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Plan choose_hopper_plan(const Shape& shape, int multiprocessors) {
  // A search takes longer than a small product does, and programs repeat a few shapes.
  struct Choice {
    Shape shape;
    int multiprocessors;
    Plan plan;
  };
  thread_local std::array<Choice, 32> recent{};
  thread_local std::size_t searches = 0;
  for (const Choice& choice : recent) {
    if (choice.shape == shape && choice.multiprocessors == multiprocessors) return choice.plan;
  }
  const Plan plan = Search(shape, multiprocessors).run();
  recent[searches++ % recent.size()] = {shape, multiprocessors, plan};
  return plan;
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
