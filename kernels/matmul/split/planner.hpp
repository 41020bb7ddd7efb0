// The split's plans, and what core/search.hpp needs to know of each for one problem.
#pragma once

#include "core/search.hpp"
#include "core/workspace.hpp"
#include "matmul/split/kernels.hpp"

namespace rungs::matmul::split {

class Planner {
 public:
  using Args = f32::Args;
  static constexpr unsigned kFeatures = kBatch | kBias | kActivation;

  struct Plan {
    // FP16 parts, which a first pass writes to the workspace. Or else TF32 parts, which are split
    // inside the multiplying kernel.
    bool packs;
    Tile tile;
    Cut cut;
  };

  static constexpr auto kPlans = [] {
    std::array<Plan, 18> plans{};
    auto next = plans.begin();
    const auto add = [&](bool packs, Tile tile) {
      for (const Cut cut : {Cut::none, Cut::split_k, Cut::stream_k}) *next++ = {packs, tile, cut};
    };
    for (const int side : {128, 256}) add(true, {side, side});
    for (const int columns : {16, 32, 64, 128}) add(false, {kBlockRows, columns});
    return plans;
  }();
  static std::string name(const Plan& plan);
  static Key key(const Args& args) { return key_of(args); }

  Planner(const Args& args, const Gpu& gpu)
      : product_(core::product_of(args)), workspace_(args.workspace), sms_(gpu.multiprocessors) {}

  static bool suits(const Plan& /*plan*/) { return true; }
  static const char* refusal(const Plan& /*plan*/) { return nullptr; }
  double microseconds(const Plan& plan, const Costs& costs) const;
  std::size_t workspace_bytes(const Plan& plan) const;
  void launch(const Plan& plan, Stream stream) const;  // in run.sm90a.cu
  Schedule schedule(const Plan& plan) const;

 private:
  // The workspace holds the slots, each packed operand's panels and scales, and the Failures.
  Work lay_out(const Plan& plan, const Schedule& schedule, Workspace& workspace) const;
  double packed_time(const Plan& plan, const Schedule& schedule, const Costs::Split& c) const;
  double streamed_time(const Plan& plan, const Schedule& schedule, const Costs::Split& c) const;

  Product<F32> product_;
  void* workspace_;
  int sms_;
};

}  // namespace rungs::matmul::split
