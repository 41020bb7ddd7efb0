// The tuned rung's plans, and what core/search.hpp needs to know of each for one problem.
#pragma once

#include <cmath>

#include "core/operands.hpp"
#include "core/schedule.hpp"
#include "core/search.hpp"

namespace rungs::matmul::f32 {

// The stream_k rung's kernel, on any of the plans' tiles.
void launch_scheduled(const Args& args, const core::Schedule& cut, Stream stream);

class TunedPlanner {
 public:
  static constexpr int kKTile = 32;
  static constexpr int kStages = 4;
  static constexpr int kPadding = 4;  // floats after each row of A in a stage

  struct Plan {
    core::Tile tile;  // none stands for the general kernel
    bool streams_k;
  };
  static constexpr Plan kPlans[] = {
      {{128, 256}}, {{128, 256}, true}, {{64, 128}}, {{64, 128}, true},
      {{32, 64}},   {{32, 64}, true},   {}};

  static std::string name(const Plan& plan) {
    if (plan.tile.rows == 0) return "general";
    return plan.tile.name() + (plan.streams_k ? "_stream_k" : "");
  }
  static core::Key key(const Args& args) { return core::key_of(args); }

  TunedPlanner(const Args& args, const Gpu& gpu) : product_(core::product_of(args)), gpu_(gpu) {}

  const char* refusal(const Plan& plan) const {
    if (plan.tile.rows == 0) return nullptr;
    const auto& [a, b, depth, batch, output] = product_;
    if (!a.k_major() || b.k_major()) return "takes no transposed operand";
    if (!a.has_aligned_rows || !b.has_aligned_rows) {
      return "TMA needs rows that are aligned to 16 bytes";
    }
    const int stage_floats = plan.tile.rows * (kKTile + kPadding) + kKTile * plan.tile.columns;
    const bool fits = kStages * stage_floats * 4 + 128 <= gpu_.shared_bytes_per_block;
    return fits ? nullptr : "its stages do not fit in this card's shared memory";
  }
  bool suits(const Plan& plan) const { return refusal(plan) == nullptr; }

  core::Schedule schedule(const Plan& plan) const {
    const core::TileOrder order(1, product_.output.rows, product_.output.columns, plan.tile);
    const int k_tiles = ceil_div(product_.depth, kKTile);
    return plan.streams_k ? core::Schedule::stream_k(order, k_tiles, gpu_.multiprocessors)
                          : core::Schedule(order, k_tiles, gpu_.multiprocessors);
  }

  // The multiply-adds on the busiest SM, with padding and the cost of cutting.
  double microseconds(const Plan& plan, const core::Costs& costs) const {
    if (plan.tile.rows == 0) return HUGE_VAL;
    const core::Costs::Tuned& c = costs.tuned;
    const core::Schedule cut = schedule(plan);
    const double k_tiles = cut.longest_run() + (cut.cut_tiles() > 0 ? c.cutting : 0);
    const double each = plan.tile.rows == 128 ? c.large : plan.tile.rows == 64 ? c.medium : c.small;
    return k_tiles * plan.tile.area() * kKTile * each / 1e6;
  }

 protected:
  core::Product<F32> product_;
  Gpu gpu_;
};

}  // namespace rungs::matmul::f32
