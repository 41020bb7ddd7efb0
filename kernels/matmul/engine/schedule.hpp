// Cuts a product into jobs, and orders them so that those running together share operands in L2.
#pragma once

#include "common/divisor.hpp"
#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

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
  int steps_per_split;
  int longer_splits;  // the first few have one step more
  // Areas are visited in bands of rows, down each column of a band and then on to the next.
  Divisor band_areas;
  Divisor band_height;
  Divisor last_band_height;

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

  RUNGS_HOST_DEVICE constexpr Job job(int index) const {
    const int part = part_of(index);
    const bool whole = part < 0;
    const int split = whole ? 0 : part % splits;
    return {corner(whole ? index : whole_areas + part / splits),
            split * steps_per_split + std::min(split, longer_splits),
            whole ? steps : steps_per_split + (split < longer_splits)};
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
  return std::max(1, (5 * in(16) + 2 * in(18) + in(8)) * multiprocessors / 132);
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
  const int height = band_height(shape, area);
  return {.area = area,
          .areas_down = down,
          .areas_across = across,
          .steps = shape.steps(),
          .whole_areas = areas - split_areas,
          .jobs = jobs,
          .workers = workers,
          .splits = Divisor(splits),
          .steps_per_split = shape.steps() / splits,
          .longer_splits = shape.steps() % splits,
          .band_areas = Divisor(height * across),
          .band_height = Divisor(height),
          .last_band_height = Divisor(std::max(1, down % height))};
}

}  // namespace rungs::matmul::engine
