// The widened method's plans, and what core/search.hpp needs to know of each for one problem.
#pragma once

#include "core/operands.hpp"
#include "core/schedule.hpp"
#include "core/search.hpp"

namespace rungs::matmul::widened {

using namespace core;

class Planner {
 public:
  using Args = f32::Args;
  static constexpr unsigned kFeatures = kBatch | kBias | kActivation;

  struct Plan {
    Tile tile;
    int ways;  // the warpgroups of a block, which take K tiles in turn
  };

  static constexpr Plan kPlans[] = {{{64, 64}, 1}, {{32, 64}, 1}, {{32, 64}, 2},
                                    {{32, 32}, 1}, {{32, 32}, 2}, {{32, 32}, 4}};
  static std::string name(const Plan& plan) {
    return "widened_" + plan.tile.name() + "_ways" + std::to_string(plan.ways);
  }
  static Key key(const Args& args) { return key_of(args); }

  Planner(const Args& args, const Gpu& gpu)
      : product_(product_of(args)), sms_(gpu.multiprocessors) {}

  bool suits(const Plan& plan) const { return plan.ways <= k_tiles(); }
  static const char* refusal(const Plan& /*plan*/) { return nullptr; }
  static std::size_t workspace_bytes(const Plan& /*plan*/) { return 0; }
  void launch(const Plan& plan, Stream stream) const;  // in tiles.sm90a.cu

  double microseconds(const Plan& plan, const Costs& costs) const {
    const Costs::Widened& c = costs.widened;
    const auto& [left, right, depth, batch, output] = product_;
    const double tiles = ceil_div(order(plan).count, sms_);  // of the busiest SM
    const double squares = plan.tile.area() / 256.0;
    const double k_tile = squares * c.multiply + (plan.tile.rows + plan.tile.columns) * c.widen;
    const double busy = tiles * (k_tile * k_tiles() + plan.ways * c.warpgroup);
    const double alone =
        ceil_div(k_tiles(), plan.ways) * (k_tile + c.wait) + squares * c.last_store;
    const double lines =
        1.0 * left.lines * left.matrices(batch) + 1.0 * right.lines * right.matrices(batch);
    const double bytes = 4 * (lines * depth + 1.0 * left.lines * right.lines * batch);
    return c.start + std::max(busy, alone) + bytes / c.bytes_per_us;
  }

 private:
  int k_tiles() const { return ceil_div(product_.depth, kRawKTile); }
  TileOrder order(const Plan& plan) const {
    return {product_.batch, product_.output.rows, product_.output.columns, plan.tile};
  }

  Product<F32> product_;
  int sms_;
};

}  // namespace rungs::matmul::widened
