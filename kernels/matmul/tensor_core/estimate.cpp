// A model of the time that a plan takes on Hopper, less what every plan pays.
#include <cmath>

#include "matmul/tensor_core/planner.hpp"

namespace rungs::matmul::tensor_core {
namespace {

constexpr double kLargestTile = 128 * 256;
constexpr double kKTilesToDrift = 32;
constexpr double kBytesLeftInL2 = 8e6;

// A little more than the largest: work that overlaps still gets in its own way.
template <class... Times>
double overlapped(Times... times) {
  const auto square = [](double value) { return value * value; };
  return std::sqrt(std::sqrt(std::sqrt((square(square(square(times))) + ...))));
}

// What a block loads of one operand for a K tile, in requests.
struct Load {
  Load(const Side& side, int extent, int tile_extent, int tiles_in_area, int receivers, int k_tile,
       const Costs::TensorCore& costs) {
    const int longest = std::min(extent, tile_extent);
    const bool starts_in_mid_line =
        !side.k_major && tile_extent % k_tile != 0 && extent > tile_extent;
    const double straddling =
        std::max(side.straddling, starts_in_mid_line ? costs.odd_straddling : 0);
    average =
        static_cast<double>(extent) / ceil_div(extent, tile_extent * tiles_in_area) / tiles_in_area;
    asked = average / receivers;
    received = side.k_major ? longest : round_up(longest, k_tile);
    issued = received / receivers * (1 + costs.issue_straddling * straddling);
    const int together = tile_extent * tiles_in_area;
    thin =
        side.k_major || extent <= together ? 0 : 1.0 * k_tile / std::bit_floor<unsigned>(together);
  }

  double average;  // over all tiles, ragged ones too
  double asked;
  double received;
  double issued;
  double thin;  // 1 if a cluster reads single cache lines of longer rows; halves as its runs double
};

class Estimate {
 public:
  Estimate(const Shape& shape, const Plan& plan, int multiprocessors,
           const Costs::TensorCore& costs)
      : shape_(shape),
        plan_(plan),
        multiprocessors_(multiprocessors),
        c_(costs),
        waves_(shape, plan, multiprocessors),
        left_(shape.left, shape.rows, plan.tile.rows, plan.cluster_rows, plan.cluster_columns,
              kKTileBytes / shape.in_bytes, costs),
        right_(shape.right, shape.columns, plan.tile.columns, plan.cluster_columns,
               plan.cluster_rows, kKTileBytes / shape.in_bytes, costs) {}

  double total() const {
    const Schedule& schedule = waves_.schedule;
    const int parts = schedule.jobs - schedule.whole_tiles;
    const double work =
        time_of(schedule.whole_tiles, shape_.k_tiles()) + time_of(parts, schedule.longest_part());
    return start() + overlapped(work, memory()) + finish(parts);
  }

 private:
  double size() const { return plan_.tile.rows * plan_.tile.columns / kLargestTile; }
  double used_size() const { return left_.average * right_.average / kLargestTile; }

  // How many jobs run at once.
  int wave(int blocks_per_sm) const {
    if (waves_.in_cluster) {
      return waves_.splits * clusters_at_once(waves_.splits, blocks_per_sm, multiprocessors_);
    }
    return clusters_at_once(plan_.multicast_blocks(), blocks_per_sm, multiprocessors_);
  }

  double time_of(int jobs, int k_tiles) const {
    if (jobs == 0) return 0;
    const double count = ceil_div(jobs, wave(plan_.blocks_per_sm));
    const double blocks = jobs / count * plan_.multicast_blocks();
    const int per_sm = jobs / count > wave(1) ? 2 : 1;
    const double busy = blocks * used_size() / (multiprocessors_ * per_sm * size());
    double multiply = size() * (1 + c_.idle_columns / plan_.tile.columns) * c_.multiply *
                      (1 + c_.power_slowdown * busy);
    if (waves_.groups_rows) multiply *= c_.grouped;
    if (shape_.in_bytes == 1) multiply *= c_.promote;
    const double asked = blocks * (left_.asked + right_.asked);
    const bool lone = plan_.multicast_blocks() == 1 && !waves_.in_cluster;
    const double from_l2 = asked * (lone ? c_.l2_unmerged : 1) +
                           c_.l2_delivery * blocks * (left_.average + right_.average);
    const int cluster = waves_.in_cluster ? waves_.splits : plan_.multicast_blocks();
    const double into_group = cluster * (left_.asked + right_.asked) *
                              clusters_in_fullest_group(blocks / cluster, cluster, per_sm);
    const int stages = stages_that_fit(shape_, plan_, !waves_.stores_through_stages);
    const double step =
        overlapped(per_sm * multiply, c_.shortest_step, c_.load_latency / (stages - 1),
                   per_sm * c_.issue * (left_.issued + right_.issued),
                   per_sm * c_.receive * (left_.received + right_.received),
                   c_.l2_request * from_l2, (cluster > 2) * c_.group_request * into_group);
    // Each step hides one box of the last tile's deferred results.
    const int unhidden = std::max<int>(0, ceil_div(plan_.tile.columns, 64) - k_tiles);
    const double store = plan_.tile.defers_stores(shape_.in_bytes)
                             ? c_.unhidden_box * unhidden
                             : c_.store_at_once * size() * shape_.out_bytes / 2;
    return count * (k_tiles * step + c_.job) + (count - 1) * store;
  }

  double memory() const {
    const double rows = shape_.rows;
    const double columns = shape_.columns;
    const double thin = c_.read_thin * std::min(1.0, shape_.k_tiles() / kKTilesToDrift);
    double requests = rows * (1 + left_.thin * thin) + columns * (1 + right_.thin * thin);
    if (columns > plan_.area().columns) requests += rows * c_.read_apart;
    if (rows > plan_.area().rows) {
      requests += columns * (waves_.splits > 1 ? c_.read_apart : c_.read_together);
    }
    const double read = shape_.batch * requests * shape_.k_tiles() * kKTileBytes;
    // Where a tile ends inside a box, its last two overlap.
    const int tile = plan_.tile.columns;
    const double stored = columns * (tile > 64 ? round_up(tile, 64) : tile) / tile;
    const double written = shape_.batch * rows * stored * shape_.out_bytes - kBytesLeftInL2;
    return read / c_.read_bytes_per_us + std::max(0.0, written) / c_.written_bytes_per_us;
  }

  double start() const {
    const int receivers = plan_.multicast_blocks();
    return (receivers > 1 ? c_.multicast + c_.each_receiver * receivers : 0) +
           (plan_.blocks_per_sm - 1) * c_.second_block + c_.short_sum * size() / shape_.k_tiles() +
           (plan_.tile.columns % 32 != 0) * c_.odd_width;
  }

  double finish(int parts) const {
    const double size = std::min(plan_.tile.rows, shape_.rows) *
                        std::min(plan_.tile.columns, shape_.columns) / kLargestTile;
    if (waves_.splits == 1) {
      const bool hides = plan_.tile.ends_in_halves(shape_.in_bytes) && shape_.k_tiles() > 1;
      const double boxes = 1.0 * round_up(plan_.tile.columns, 64) / plan_.tile.columns;
      return c_.store_last * size * boxes * (hides ? c_.in_halves : 1) * shape_.out_bytes / 2;
    }
    const double traffic = parts * plan_.multicast_blocks() * used_size();
    return waves_.in_cluster
               ? c_.cluster_fixed + c_.cluster_each_size * size +
                     c_.cluster_each_split * waves_.splits + c_.cluster_traffic * traffic
               : c_.workspace_fixed + c_.workspace_each_size * size +
                     c_.workspace_each_split * waves_.splits + c_.workspace_traffic * traffic;
  }

  const Shape& shape_;
  const Plan& plan_;
  int multiprocessors_;
  const Costs::TensorCore& c_;
  Waves waves_;
  Load left_;
  Load right_;
};

}  // namespace

double Planner::microseconds(const Plan& plan, const Costs& costs) const {
  if (plan.portable) return HUGE_VAL;  // for other cards, and for want of a workspace
  return Estimate(shape_, plan, gpu_.multiprocessors, costs.tensor_core).total();
}

}  // namespace rungs::matmul::tensor_core
