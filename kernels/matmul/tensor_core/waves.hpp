// Fits a plan's schedule to the card: how many workers run at once, and in which order of tiles.
#pragma once

#include "matmul/tensor_core/plan.hpp"

namespace rungs::matmul::tensor_core {

// An H100 SXM's multiprocessors, and the groups (GPCs) in which they share a path to L2.
constexpr int kFullCard = 132;
constexpr int kGroups = 8;
constexpr Index kBytesThatStayInL2 = 12 << 20;
// In K tiles. From here on, the steady flow of operands matters more than a quick start and end.
constexpr int kLongK = 32;

// How many clusters of `blocks` the card runs at once. One larger than a pair must fit in a group
// of multiprocessors. Of an H100's 132, five groups have 16, two have 18 and one has 8.
constexpr int clusters_at_once(int blocks, int blocks_per_sm, int multiprocessors) {
  const auto in = [&](int group) { return group * blocks_per_sm / blocks; };
  if (blocks <= 2) return std::max(1, in(multiprocessors));
  return std::max(1, (5 * in(16) + 2 * in(18) + in(8)) * multiprocessors / kFullCard);
}

// How many of so many `clusters` the fullest group gets. The smallest group is soon full.
constexpr int clusters_in_fullest_group(int clusters, int blocks, int blocks_per_sm) {
  const int in_smallest = std::min(clusters / kGroups, 8 * blocks_per_sm / blocks);
  return ceil_div(clusters - in_smallest, kGroups - 1);
}

// The bands' height in areas. A square wave reads the least, unless all the rows stay in L2.
constexpr int band_height(const Shape& shape, Tile area) {
  constexpr Index kRowsOfSquareWave = 2048;
  const Index rows =
      std::max(kRowsOfSquareWave, kBytesThatStayInL2 / shape.k_tiles() / kKTileBytes);
  const Index bands = std::max<Index>(1, (shape.rows + rows / 2) / rows);
  return ceil_div(ceil_div(shape.rows, area.rows), bands);
}

struct Waves {
  constexpr Waves(const Shape& shape, const Plan& plan, int multiprocessors)
      : wave(clusters_at_once(plan.multicast_blocks(), plan.blocks_per_sm, multiprocessors)),
        in_cluster(plan.merging_blocks(shape) > 1),
        splits(plan.splits >= 1 ? plan.merging_blocks(shape) : splits_that_fill(shape, plan)),
        cut_areas(splits == 1  ? 0
                  : in_cluster ? shape.count(plan.area())
                               : shape.count(plan.area()) % wave),
        // L2 answers requests for one cache line together if they come from one group at the same
        // time. A pair multicasts its right operand, so the pairs of a group get the same left one.
        groups_rows(multiprocessors == kFullCard && plan.cluster_rows == 2 &&
                    plan.cluster_columns == 1 && plan.blocks_per_sm == 1 &&
                    (shape.count(plan.area()) - cut_areas) / shape.batch >= kGroups * kGroups),
        schedule(Schedule::split_k(
            {shape.batch, shape.rows, shape.columns, plan.area(), band(shape, plan)},
            shape.k_tiles(), wave, cut_areas, splits, in_cluster)) {
    // The fewest workers that need no more waves. Equal waves share more, and the rest draw no
    // power.
    if (splits == 1) schedule.workers = ceil_div(schedule.jobs, ceil_div(schedule.jobs, wave));
    if (groups_rows) schedule.workers = std::max(schedule.workers, kGroups * kGroups);
    if (in_cluster || plan.portable) schedule.workers = schedule.jobs;
    stores_through_stages = plan.tile.can_store_through_stages(shape.in_bytes) && !in_cluster &&
                            schedule.jobs <= schedule.workers && shape.k_tiles() >= kLongK;
  }

  constexpr int first_splits() const { return schedule.whole_tiles == 0 ? splits : 1; }

  // The corner of the first result that holds the areas of every worker's first job.
  constexpr Tile first_wave() const {
    const TileOrder& order = schedule.order;
    const int areas = ceil_div(schedule.workers, first_splits());
    const int height = order.band_height.value();
    const int down = std::min(
        areas / order.band_tiles * height + std::min(height, areas % order.band_tiles), order.down);
    const int across = std::min<Index>(ceil_div(areas, height), order.across);
    return {down * order.tile.rows, across * order.tile.columns};
  }

  // Slots are needed only for the parts that no cluster adds up.
  constexpr std::size_t slot_bytes() const { return in_cluster ? 0 : schedule.slot_bytes(); }

  int wave;  // how many workers the card runs at once
  bool in_cluster;
  int splits;
  int cut_areas;
  bool groups_rows;  // the workers of a group of multiprocessors take the same row of a band
  Schedule schedule;
  bool stores_through_stages = false;

 private:
  // A part should be long enough to pay for writing and reading its sums.
  constexpr int splits_that_fill(const Shape& shape, const Plan& plan) const {
    const Index areas = shape.count(plan.area());
    const int rest = areas % wave;
    if (rest == 0 || (plan.portable && areas > wave)) return 1;
    const int fewer = plan.splits == kHalfFill ? 2 : 1;
    const int shortest = plan.portable ? 4 : 2 * fewer;
    return std::max(1, std::min(wave / rest / fewer, shape.k_tiles() / shortest));
  }

  constexpr int band(const Shape& shape, const Plan& plan) const {
    if (groups_rows) return kGroups;
    // With hardly any K, writing C sets the pace, and memory takes long stretches of a row best.
    if (shape.k_tiles() <= 2 && shape.columns * Index{2 * kKTileBytes} <= kBytesThatStayInL2)
      return 2;
    // Lone blocks fill one group after another, so low bands give each group a square of tiles.
    // Lower ones still keep the readers of a large left operand together.
    const Index jobs = shape.count(plan.area()) + Index{cut_areas} * (splits - 1);
    const bool few_lone_waves = plan.multicast_blocks() == 1 && !in_cluster && jobs <= 4 * wave;
    if (!few_lone_waves) return band_height(shape, plan.area());
    return shape.rows > shape.columns && shape.k_tiles() >= kLongK / 2 ? kGroups / 4 : kGroups / 2;
  }
};

// An H100 SXM deals pairs of blocks to its groups in a fixed pattern: four to the spare pairs of
// multiprocessors, four rounds to all eight groups, and the rest to the seven larger ones. Any
// other order costs only speed.
RUNGS_HOST_DEVICE constexpr int first_job(int worker, bool groups_rows) {
  constexpr int kSpares = 4;
  constexpr int kRounds = 4;
  if (!groups_rows) return worker;
  if (worker < kSpares) return (kRounds + worker) * kGroups + kGroups - 1;
  const int late = worker - kSpares - kRounds * kGroups;
  return late < 0 ? worker - kSpares : worker - kSpares + late / (kGroups - 1);
}

}  // namespace rungs::matmul::tensor_core
