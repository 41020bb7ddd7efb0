#include "matmul/engine/rule.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {
namespace {

// Costs in microseconds, fitted to timings of many plans and shapes on an H100 with a cold L2. They
// serve to rank plans, and are not measurements of the card. A size is a share of 128 x 256 sums.
constexpr double kLargestTile = 128 * 256;

constexpr int kFewestStages = 3;

// Of one step along K.
constexpr double kMultiply = 0.438;       // for each size
constexpr double kPowerSlowdown = 0.315;  // what a busy card adds to that, as a share
constexpr double kPromote = 1.22;         // E4M3's factor on it
constexpr double kShortestStep = 0.136;
constexpr double kIssueLine = 0.00156;      // for each line that a block asks TMA for
constexpr double kIssueStraddling = 0.495;  // further lines that a straddling one counts as
constexpr double kReceiveLine = 0.00114;
constexpr double kL2Line = 2.91e-6;  // for each line that any block asks for
constexpr double kL2Straddling = 4.31;
constexpr double kL2Delivery = 2.54;  // further lines that each delivery counts as

// Of a job, and of the whole product.
constexpr double kJob = 0.461;
constexpr double kStoreAtOnce = 0.983;  // for each size, where the stores cannot be deferred
constexpr double kStoreLast = 0.833;    // for each size of 16-bit results
constexpr double kFillLine = 0.00483;   // for each line of the first stage
constexpr double kShare = 1.16;
constexpr double kSecondBlock = 0.872;
constexpr double kReadBytesPerUs = 3.29e6;
// What reading an operand from several areas adds, as a share. Less if their jobs are neighbours.
constexpr double kReadApart = 0.168;
constexpr double kReadTogether = 0.0972;
constexpr double kWrittenBytesPerUs = 2.75e6;
constexpr double kBytesLeftInL2 = 8e6;

struct MergeCost {
  double fixed;
  double each_size;
  double each_split;
};
constexpr MergeCost kClusterMerge{0.106, 7.56, 0.0276};
constexpr MergeCost kWorkspaceMerge{2.33, 1.75, 0.0635};
constexpr double kWorkspaceTraffic = 0.0268;  // for each size of all the parts

// A little more than the largest: work that overlaps still gets in its own way.
template <class... Times>
double overlapped(Times... times) {
  const auto square = [](double value) { return value * value; };
  return std::sqrt(std::sqrt(std::sqrt((square(square(square(times))) + ...))));
}

// What a block loads of one operand in a step, in lines.
struct Load {
  Load(const Side& side, int extent, int tile_extent, int tiles_in_area, int sharers, int line) {
    const int longest = std::min(extent, tile_extent);
    average =
        static_cast<double>(extent) / ceil_div(extent, tile_extent * tiles_in_area) / tiles_in_area;
    received = side.k_major ? longest : round_up(longest, line);
    issued = received / sharers * (1 + kIssueStraddling * side.straddling);
    from_l2 = average * ((1 + kL2Straddling * side.straddling) / sharers + kL2Delivery);
  }

  double average;  // over all tiles, ragged ones too
  double received;
  double issued;
  double from_l2;
};

class Estimate {
 public:
  Estimate(const Shape& shape, const Plan& plan, int multiprocessors)
      : shape_(shape),
        plan_(plan),
        multiprocessors_(multiprocessors),
        left_(shape.left, shape.rows, plan.tile.rows, plan.cluster_rows, plan.cluster_columns,
              kLineBytes / shape.in_bytes),
        right_(shape.right, shape.columns, plan.tile.columns, plan.cluster_columns,
               plan.cluster_rows, kLineBytes / shape.in_bytes) {}

  double total() const {
    const Schedule schedule = make_schedule(shape_, plan_, multiprocessors_);
    const int parts = schedule.jobs - schedule.whole_areas;
    const double work = waves(schedule.whole_areas, shape_.steps()) +
                        waves(parts, ceil_div(shape_.steps(), plan_.splits));
    return start() + overlapped(work, memory()) + finish(parts);
  }

 private:
  double size() const { return plan_.tile.rows * plan_.tile.columns / kLargestTile; }
  double used_size() const { return left_.average * right_.average / kLargestTile; }

  // How many jobs run at once.
  int wave(int blocks_per_sm) const {
    if (plan_.merge == Merge::cluster) {
      return plan_.splits * clusters_at_once(plan_.splits, blocks_per_sm, multiprocessors_);
    }
    return clusters_at_once(plan_.sharing_blocks(), blocks_per_sm, multiprocessors_);
  }

  double waves(int jobs, int steps) const {
    if (jobs == 0) return 0;
    const double count = ceil_div(jobs, wave(plan_.blocks_per_sm));
    const double blocks = jobs / count * plan_.sharing_blocks();
    const int per_sm = jobs / count > wave(1) ? 2 : 1;
    const double busy = blocks * used_size() / (multiprocessors_ * per_sm * size());
    double multiply = size() * kMultiply * (1 + kPowerSlowdown * busy);
    if (shape_.in_bytes == 1) multiply *= kPromote;
    const double step = overlapped(per_sm * multiply, kShortestStep,
                                   per_sm * kIssueLine * (left_.issued + right_.issued),
                                   per_sm * kReceiveLine * (left_.received + right_.received),
                                   blocks * kL2Line * (left_.from_l2 + right_.from_l2));
    return count * (steps * step + kJob + (shape_.in_bytes == 2 ? 0 : size() * kStoreAtOnce));
  }

  double memory() const {
    const double rows = shape_.rows;
    const double columns = shape_.columns;
    double lines = rows + columns;
    if (columns > plan_.area().columns) lines += rows * kReadApart;
    if (rows > plan_.area().rows)
      lines += columns * (plan_.splits > 1 ? kReadApart : kReadTogether);
    const double read = lines * shape_.steps() * kLineBytes;
    const double written = rows * columns * shape_.out_bytes - kBytesLeftInL2;
    return read / kReadBytesPerUs + std::max(0.0, written) / kWrittenBytesPerUs;
  }

  double start() const {
    return kFillLine * (left_.received + right_.received) +
           (plan_.sharing_blocks() > 1 ? kShare : 0) + (plan_.blocks_per_sm - 1) * kSecondBlock;
  }

  double finish(int parts) const {
    const double size = std::min(plan_.tile.rows, shape_.rows) *
                        std::min(plan_.tile.columns, shape_.columns) / kLargestTile;
    if (plan_.splits == 1) return kStoreLast * size * shape_.out_bytes / 2;
    const bool in_cluster = plan_.merge == Merge::cluster;
    const MergeCost cost = in_cluster ? kClusterMerge : kWorkspaceMerge;
    return cost.fixed + cost.each_size * size + cost.each_split * plan_.splits +
           (in_cluster ? 0 : kWorkspaceTraffic * parts * plan_.sharing_blocks() * used_size());
  }

  const Shape& shape_;
  const Plan& plan_;
  int multiprocessors_;
  Load left_;
  Load right_;
};

class Search {
 public:
  Search(const Shape& shape, int multiprocessors)
      : shape_(shape), multiprocessors_(multiprocessors) {}

  Plan run() {
    for (const Tile tile : kTiles) {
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
    const int most_down = shape_.rows > tile.rows && shape_.columns > kThinnest ? 2 : 1;
    const int most_across = shape_.columns > tile.columns && shape_.rows > kThinnest ? 2 : 1;
    for (int down = 1; down <= most_down; ++down) {
      for (int across = 1; across <= most_across; ++across) {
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
    for (const int splits : {2, 3, 4, 5, 6, kMostClusterSplits}) {
      if (splits > shape_.steps()) return;
      if (count(tile) > clusters_at_once(splits, per_sm, multiprocessors_)) return;
      consider({tile, 1, 1, splits, Merge::cluster, per_sm});
    }
  }

  void consider(const Plan& plan) {
    if (stages_that_fit(shape_, plan) < kFewestStages) return;
    const double time = Estimate(shape_, plan, multiprocessors_).total();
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
