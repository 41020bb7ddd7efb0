// Cuts a product into jobs, and orders them so that those running together share operands in L2.
#pragma once

#include "common/divisor.hpp"
#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

// An H100 SXM's multiprocessors, and the groups (GPCs) in which they share a path to L2.
constexpr int kFullCard = 132;
constexpr int kGroups = 8;

struct Corner {
  int row;
  int column;
};

// An area, or a stretch of its K.
struct Job {
  Corner corner;
  int first_step;
  int steps;
};

// A worker, which is a block or those that share loads, does every `workers`-th job. Whole areas
// come first. The rest would leave workers idle, so they are split.
struct Schedule {
  Tile area;
  int areas_down;
  int areas_across;
  int steps;
  int whole_areas;
  int jobs;
  int workers;
  Divisor splits;
  // Neighbouring parts are the same stretch of several areas, whose loads L2 can merge. Only in a
  // cluster, which adds up one area, are they that area's stretches.
  bool splits_are_neighbours;
  Divisor neighbours;
  int steps_per_split;
  int longer_splits;  // the first few have one step more
  // Areas are visited in bands of rows, down each column of a band and then on to the next.
  Divisor band_areas;
  Divisor band_height;
  Divisor last_band_height;
  bool groups_rows;  // the workers of a group of multiprocessors take the same row of a band

  // An H100 SXM deals pairs of blocks to its groups in a fixed pattern: four to the spare pairs of
  // multiprocessors, four rounds to all eight groups, and the rest to the seven larger ones. Any
  // other order costs only speed.
  RUNGS_HOST_DEVICE constexpr int first_job(int worker) const {
    constexpr int kSpares = 4;
    constexpr int kRounds = 4;
    if (!groups_rows) return worker;
    if (worker < kSpares) return (kRounds + worker) * kGroups + kGroups - 1;
    const int late = worker - kSpares - kRounds * kGroups;
    return late < 0 ? worker - kSpares : worker - kSpares + late / (kGroups - 1);
  }

  RUNGS_HOST_DEVICE constexpr int split_areas() const {
    return areas_down * areas_across - whole_areas;
  }

  RUNGS_HOST_DEVICE constexpr Corner corner(int area_index) const {
    const int band = area_index / band_areas;
    const int in_band = area_index % band_areas;
    const int top = band * band_height.value();
    const Divisor height = top + band_height.value() <= areas_down ? band_height : last_band_height;
    const int across = in_band / height;
    // Odd bands run backwards, so each starts on the columns that the one before left in L2.
    return {(top + in_band % height) * area.rows,
            (band % 2 == 0 ? across : areas_across - 1 - across) * area.columns};
  }

  // A job's place among those that have only a stretch of K; negative for a whole area.
  RUNGS_HOST_DEVICE constexpr int part_of(int index) const { return index - whole_areas; }

  RUNGS_HOST_DEVICE constexpr int first_step(int split) const {
    return split * steps_per_split + std::min(split, longer_splits);
  }

  RUNGS_HOST_DEVICE constexpr Job job(int index) const {
    const int part = part_of(index);
    const bool whole = part < 0;
    const int near = whole ? 0 : part % neighbours;
    const int far = whole ? 0 : part / neighbours;
    const int split = splits_are_neighbours ? near : far;
    return {corner(whole ? index : whole_areas + (splits_are_neighbours ? far : near)),
            first_step(split), whole ? steps : steps_per_split + (split < longer_splits)};
  }

  constexpr int first_wave_splits() const { return whole_areas == 0 ? splits.value() : 1; }

  // The corner of the result that holds the areas of every worker's first job.
  constexpr Tile first_wave() const {
    const int areas = ceil_div(workers, first_wave_splits());
    const int height = band_height.value();
    const int down =
        std::min<Index>({ceil_div(areas, band_areas.value()) * height, areas_down, areas});
    const int across = std::min<Index>(ceil_div(areas, height), areas_across);
    return {down * area.rows, across * area.columns};
  }
};

// The bands' height in areas. A square wave reads the least, unless all the rows stay in L2.
constexpr int band_height(const Shape& shape, Tile area) {
  constexpr Index kRowsOfSquareWave = 2048;
  constexpr Index kBytesThatStayInL2 = 12 << 20;
  const Index rows = std::max(kRowsOfSquareWave, kBytesThatStayInL2 / shape.steps() / kLineBytes);
  const Index bands = std::max<Index>(1, (shape.rows + rows / 2) / rows);
  return ceil_div(ceil_div(shape.rows, area.rows), bands);
}

// How many clusters of `blocks` the card runs at once. One larger than a pair must fit in a group
// of multiprocessors. Of an H100's 132, five groups have 16, two have 18 and one has 8.
constexpr int clusters_at_once(int blocks, int blocks_per_sm, int multiprocessors) {
  const auto in = [&](int group) { return group * blocks_per_sm / blocks; };
  if (blocks <= 2) return std::max(1, in(multiprocessors));
  return std::max(1, (5 * in(16) + 2 * in(18) + in(8)) * multiprocessors / kFullCard);
}

// How many workers the card runs at once.
constexpr int wave_of(const Plan& plan, int multiprocessors) {
  return clusters_at_once(plan.sharing_blocks(), plan.blocks_per_sm, multiprocessors);
}

// The most parts that each area of the last wave can be cut into without starting another wave.
constexpr int splits_that_fill(const Shape& shape, const Plan& plan, int multiprocessors) {
  const int wave = wave_of(plan, multiprocessors);
  const int rest =
      ceil_div(shape.rows, plan.area().rows) * ceil_div(shape.columns, plan.area().columns) % wave;
  return rest == 0 ? 1 : std::min(wave / rest, shape.steps());
}

constexpr Schedule make_schedule(const Shape& shape, const Plan& plan, int multiprocessors) {
  const Tile area = plan.area();
  const int down = ceil_div(shape.rows, area.rows);
  const int across = ceil_div(shape.columns, area.columns);
  const int areas = down * across;
  const int wave = wave_of(plan, multiprocessors);
  const int splits = plan.splits_of(shape);
  const bool in_cluster = plan.merge == Merge::cluster;
  const int split_areas = splits == 1 ? 0 : in_cluster ? areas : areas % wave;
  const int jobs = areas + split_areas * (splits - 1);
  int workers = in_cluster ? jobs : std::min(jobs, wave);
  // The fewest workers that need no more waves. Equal waves share more, and the rest draw no power.
  if (splits == 1) workers = ceil_div(jobs, ceil_div(jobs, workers));
  // L2 answers requests for one line together if they come from one group at the same time. A pair
  // shares its right operand, so the pairs of a group are given the same left one.
  const bool groups_rows = multiprocessors == kFullCard && plan.cluster_rows == 2 &&
                           plan.cluster_columns == 1 && plan.blocks_per_sm == 1 &&
                           areas - split_areas >= kGroups * kGroups;
  if (groups_rows) workers = std::max(workers, kGroups * kGroups);
  // Lone blocks fill one group after another, so low bands give each group a square patch.
  const bool few_lone_waves = plan.sharing_blocks() == 1 && !in_cluster && jobs <= 4 * wave;
  const int height = groups_rows      ? std::min(down, kGroups)
                     : few_lone_waves ? std::min(down, kGroups / 2)
                                      : band_height(shape, area);
  return {.area = area,
          .areas_down = down,
          .areas_across = across,
          .steps = shape.steps(),
          .whole_areas = areas - split_areas,
          .jobs = jobs,
          .workers = workers,
          .splits = Divisor(splits),
          .splits_are_neighbours = in_cluster,
          .neighbours = Divisor(in_cluster ? splits : std::max(1, split_areas)),
          .steps_per_split = shape.steps() / splits,
          .longer_splits = shape.steps() % splits,
          .band_areas = Divisor(height * across),
          .band_height = Divisor(height),
          .last_band_height = Divisor(std::max(1, down % height)),
          .groups_rows = groups_rows};
}

}  // namespace rungs::matmul::engine
