// Cuts a product into panels that fit the workspace. Each panel is a whole product of its own.
#pragma once

#include "core/search.hpp"
#include "core/workspace.hpp"
#include "matmul/int8/kernels.hpp"

namespace rungs::matmul::int8 {

class Planner {
 public:
  using Args = f64::Args;
  static constexpr unsigned kFeatures = kBatch | kBias | kActivation;

  // The most that a panel may have.
  struct Plan {
    int side;
    int depth;
  };

  static constexpr std::array<Plan, 12> kPlans{{{16384, 16384},
                                                {8192, 16384},
                                                {8192, 8192},
                                                {6144, 6144},
                                                {4096, kLongestSum},
                                                {4096, 8192},
                                                {4096, 4096},
                                                {2048, 8192},
                                                {2048, 2048},
                                                {1024, 2048},
                                                {512, 1024},
                                                {256, 256}}};
  static std::string name(const Plan& plan);
  static Key key(const Args& args) { return key_of(args); }

  Planner(const Args& args, const Gpu& gpu) : args_(args), sms_(gpu.multiprocessors) {}

  static bool suits(const Plan& /*plan*/) { return true; }
  const char* refusal(const Plan& plan) const;
  double microseconds(const Plan& plan, const Costs& costs = {}) const;
  // What is lost on data that the guard refuses.
  double guard_microseconds(const Plan& plan) const;
  std::size_t workspace_bytes(const Plan& plan) const;

  Args largest_panel(const Plan& plan) const;
  double panels(const Plan& plan) const;

  // Along K, the first panel takes beta. The last takes the activation, and the bias, which would
  // otherwise be rounded again with every panel.
  void for_each_panel(const Plan& plan, const std::function<void(const Args&)>& visit) const;

  static Work lay_out(const Args& panel, Workspace& workspace);

 protected:
  Args args_;

 private:
  int sms_;
};

}  // namespace rungs::matmul::int8
