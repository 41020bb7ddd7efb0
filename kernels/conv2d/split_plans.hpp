// The split rung's plans, and what core/search.hpp needs to know of each for one layer.
//
// The result is a matrix with a row for each pixel. Its columns are the filters, with each group's
// padded to whole tiles.
#pragma once

#include "conv2d/im2col.hpp"
#include "core/schedule.hpp"
#include "core/search.hpp"

namespace rungs::conv2d::f32 {

constexpr int kKTile = 32;  // terms: one swizzled row of TF32

// The filters from one column on.
struct Filters {
  RUNGS_HOST_DEVICE Filters(const Layer& layer, Divisor group_columns, int column)
      : group(column / group_columns),
        first(group * layer.group_filters + column % group_columns),
        count(layer.group_filters - column % group_columns) {}

  int group;
  int first;
  int count;  // up to the end of the group
};

class SplitPlanner {
 public:
  static constexpr int kMostSplits = 32;

  struct Plan {
    core::Tile tile;
    int splits;
  };
  static constexpr auto kPlans = [] {
    constexpr core::Tile kTiles[] = {{128, 128}, {192, 64}, {192, 32}};
    std::array<Plan, std::size(kTiles) * kMostSplits> plans{};
    for (int i = 0; i < std::ssize(plans); ++i)
      plans[i] = {kTiles[i / kMostSplits], i % kMostSplits + 1};
    return plans;
  }();

  static std::string name(const Plan& plan) {
    return plan.tile.name() + (plan.splits > 1 ? "_split" + std::to_string(plan.splits) : "");
  }
  static core::Key key(const Args& args) {
    const Shape& shape = args.shape;
    return {shape.batch, shape.output_image().area(), shape.filters, shape.groups, shape.depth()};
  }

  SplitPlanner(const Args& args, const Gpu& gpu) : layer_(args), sms_(gpu.multiprocessors) {}

  // K is cut only where whole tiles would leave multiprocessors idle, and into no more parts than
  // it takes to make them that short.
  bool suits(const Plan& plan) const {
    constexpr int kEnoughWaves = 4;
    return plan.splits == 1 ||
           (order(plan).count <= kEnoughWaves * sms_ / plan.splits &&
            plan.splits == ceil_div(k_tiles(), ceil_div(k_tiles(), plan.splits)));
  }

  int group_columns(const Plan& plan) const {
    return round_up(layer_.group_filters, plan.tile.columns);
  }

  core::Schedule schedule(const Plan& plan) const {
    return core::Schedule::split_k(order(plan), k_tiles(), sms_, order(plan).count, plan.splits);
  }

  // The workspace holds both parts of every weight, the slots, and a flag for every four
  // filters of a K tile.
  std::size_t weight_bytes(const Plan& plan) const {
    return sizeof(float) * group_columns(plan) * layer_.groups * k_tiles() * 2 * kKTile;
  }
  std::size_t workspace_bytes(const Plan& plan) const {
    return weight_bytes(plan) + schedule(plan).slot_bytes() +
           std::size_t{1} * group_columns(plan) / 4 * layer_.groups * k_tiles();
  }

  double microseconds(const Plan& plan, const core::Costs& costs) const {
    const core::Costs::Convolution& c = costs.convolution;
    const double k_tile = plan.tile.rows / 64.0 * (plan.tile.columns * c.each_filter + c.gather);
    const double job = (ceil_div(k_tiles(), plan.splits) + c.finish) * k_tile;
    const double adding = c.reduce_start + plan.splits * layer_.outputs / c.reduce_floats_per_us;
    return ceil_div(schedule(plan).jobs, sms_) * job + (plan.splits > 1 ? adding : 0);
  }

 protected:
  int k_tiles() const { return ceil_div(layer_.terms, kKTile); }
  // By rows, so that the jobs that read the same pixels meet in L2.
  core::TileOrder order(const Plan& plan) const {
    return {1, layer_.pixels, Index{group_columns(plan)} * layer_.groups, plan.tile};
  }

  Im2col layer_;
  int sms_;
};

}  // namespace rungs::conv2d::f32
