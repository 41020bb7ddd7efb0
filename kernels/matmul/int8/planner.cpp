#include "matmul/int8/planner.hpp"

namespace rungs::matmul::int8 {

std::string Planner::name(const Plan& plan) {
  return "int8_side" + std::to_string(plan.side) + "_depth" + std::to_string(plan.depth);
}

Planner::Args Planner::largest_panel(const Plan& plan) const {
  const auto even_part = [](int size, int most, int step) {
    return int(std::min<Index>(size, round_up(ceil_div(size, ceil_div(size, most)), step)));
  };
  Args panel = args_;
  panel.m = even_part(args_.m, plan.side, kTileSide);
  panel.n = even_part(args_.n, plan.side, kTileSide);
  panel.k = even_part(args_.k, plan.depth, kKTile);
  panel.batch = 1;
  return panel;
}

double Planner::panels(const Plan& plan) const {
  const Args panel = largest_panel(plan);
  return double(args_.batch) * double(ceil_div(args_.m, panel.m)) *
         double(ceil_div(args_.n, panel.n)) * double(ceil_div(args_.k, panel.k));
}

const char* Planner::refusal(const Plan& plan) const {
  constexpr int kMostPanels = 64;
  if (panels(plan) > kMostPanels) return "would take too many panels to be worth timing";
  const bool repeats = std::ranges::any_of(kPlans, [&](const Plan& other) {
    return other.side <= plan.side && other.depth <= plan.depth &&
           other.side + other.depth < plan.side + plan.depth && panels(other) == panels(plan);
  });
  return repeats ? "makes the same panels as a smaller plan" : nullptr;
}

void Planner::for_each_panel(const Plan& plan,
                             const std::function<void(const Args&)>& visit) const {
  const Args most = largest_panel(plan);
  const Product<F64> whole = product_of(args_);
  for (int batch = 0; batch < args_.batch; ++batch) {
    for (Index top = 0; top < args_.m; top += most.m) {
      for (Index left = 0; left < args_.n; left += most.n) {
        for (Index depth = 0; depth < args_.k; depth += most.k) {
          Args panel = most;
          panel.m = int(std::min<Index>(most.m, args_.m - top));
          panel.n = int(std::min<Index>(most.n, args_.n - left));
          panel.k = int(std::min<Index>(most.k, args_.k - depth));
          panel.a = whole.left.at(batch, top, depth);
          panel.b = whole.right.at(batch, left, depth);
          panel.c = whole.output.at(batch, int(top), int(left));
          const bool last = depth + most.k >= args_.k;
          panel.bias = last && args_.bias ? args_.bias + left : nullptr;
          if (depth > 0) panel.beta = 1;
          if (!last) panel.activation = Activation::none;
          visit(panel);
        }
      }
    }
  }
}

Work Planner::lay_out(const Args& panel, Workspace& workspace) {
  constexpr int kBand = 8;  // a wave of tiles is then about square
  const Product<F64> product = product_of(panel);
  const int k_tiles = int(ceil_div(panel.k, kKTile));
  const auto packed = [&](const Operand<double>& source) {
    const Index strips = ceil_div(source.lines, kTileSide);
    const Index lines = strips * kTileSide;
    return Packed{
        source,
        int(strips),
        workspace.take<LineSums>(sizeof(LineSums) * lines * ceil_div(panel.k, kMeasuredDepth)),
        workspace.take<double>(sizeof(double) * lines),
        workspace.take<float>(sizeof(float) * strips),
        workspace.take<std::byte>(strips * k_tiles * kMostModuli * kBoxBytes)};
  };
  const TileOrder order(1, panel.m, panel.n, {kTileSide, kTileSide}, kBand);
  const std::size_t tiles = order.count;
  return {{packed(product.left), packed(product.right)},
          panel.k,
          k_tiles,
          product.output,
          order,
          workspace.take<Verdict>(sizeof(Verdict)),
          workspace.take<Corner>(sizeof(Corner) * tiles),
          workspace.take<int>(sizeof(int) * tiles),
          workspace.take<std::byte>(tiles * kMostModuli * order.tile.area()),
          workspace.take<int>(sizeof(int) * ceil_div(panel.m, kFlaggedSide) *
                              ceil_div(panel.n, kFlaggedSide))};
}

std::size_t Planner::workspace_bytes(const Plan& plan) const {
  Workspace workspace(nullptr);
  lay_out(largest_panel(plan), workspace);
  return workspace.used();
}

double Planner::microseconds(const Plan& plan, const Costs& costs) const {
  Workspace workspace(nullptr);
  const Work work = lay_out(largest_panel(plan), workspace);
  const Times times = work.times(sms_, costs);
  return panels(plan) * (costs.int8.launches + times.reading(0) +
                         times.by_residues(work.order.count, kFewestModuli));
}

double Planner::guard_microseconds(const Plan& plan) const {
  Workspace workspace(nullptr);
  const Work work = lay_out(largest_panel(plan), workspace);
  const Times times = work.times(sms_);
  return panels(plan) * (Costs{}.int8.launches + times.reading(0) + times.reading(1) +
                         times.multiplying(work.order.count, 1));
}

}  // namespace rungs::matmul::int8
