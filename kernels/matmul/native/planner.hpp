// The native method's plans, and what core/search.hpp needs to know of each for one problem.
#pragma once

#include "core/search.hpp"
#include "matmul/native/kernels.hpp"

namespace rungs::matmul::native {

using namespace core;

class Planner {
 public:
  using Args = f64::Args;
  static constexpr unsigned kFeatures = kBatch | kBias | kActivation;

  struct Plan {
    int sm;  // whose instructions it uses. An H100 can follow the earlier ones too, by name
    int tiling;
    Cut cut;
  };

  static constexpr auto kPlans = [] {
    std::array<Plan, 3 * (kTilings.size() + 1)> plans{};
    auto next = plans.begin();
    const auto add = [&](int sm, int tiling) {
      for (const Cut cut : {Cut::none, Cut::split_k, Cut::stream_k}) *next++ = {sm, tiling, cut};
    };
    for (int i = 0; i < std::ssize(kTilings); ++i) add(i < kPlainTilings ? 80 : 90, i);
    add(75, kPlainTilings - 1);
    return plans;
  }();
  static std::string name(const Plan& plan);
  static Key key(const Args& args) { return key_of(args); }

  Planner(const Args& args, const Gpu& gpu)
      : product_(product_of(args)), workspace_(args.workspace), gpu_(gpu) {}

  bool suits(const Plan& plan) const;
  const char* refusal(const Plan& plan) const;
  double microseconds(const Plan& plan, const Costs& costs) const;
  std::size_t workspace_bytes(const Plan& plan) const;
  void launch(const Plan& plan, Stream stream, const int* flags = nullptr) const;
  Schedule schedule(const Plan& plan) const;

 private:
  int blocks_per_sm(const Tiling& tiling) const;

  Product<F64> product_;
  void* workspace_;
  Gpu gpu_;
};

}  // namespace rungs::matmul::native
