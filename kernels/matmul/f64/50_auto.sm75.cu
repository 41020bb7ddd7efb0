// Auto: one entry point that picks an FP64 kernel by the card and the shape.
//
// Before: the caller has to know which kernel suits a shape, and which the card can run.
// Change: a matrix times a vector, and batches of tiny matrices, go to kernels that only stream
//         memory. On Hopper, large products go to the INT8 method. For the rest a search chooses
//         the tile, and whether to cut K.
// Watch:  the kernels' names in a profile, as the shape changes.
#include "matmul/cuda_core/kernels.hpp"
#include "matmul/int8/planner.hpp"
#include "matmul/native/planner.hpp"
#include "matmul/tiny/tiny.cuh"

namespace rungs::matmul::f64 {

extern const Rung int8_rung;

namespace {

using cuda_core::kMatrixVectorF64;
using Native = core::Planned<native::Planner>;

constexpr int kHopper = 90;
// Below this the INT8 method never pays, and a call would feel the time that it takes to ask.
constexpr Index kFewestInt8Terms = Index{1} << 33;

double native_microseconds(const Args& args, std::size_t workspace_limit) {
  const native::Planner planner(args, current_gpu());
  const int plan = core::search(planner, workspace_limit).plan;
  return planner.microseconds(native::Planner::kPlans[plan], {});
}

// It must win with room to spare, since it loses more than FP64 does at the card's power limit.
// And it must not lose much on data that its guard refuses, whose tiles are never cut along K.
bool int8_pays(const Args& args, const int8::Planner::Plan& plan) {
  constexpr double kLeastGain = 1.08;
  constexpr double kGreatestLoss = 1.35;
  const int8::Planner planner(args, current_gpu());
  const double native = native_microseconds(args, kNoWorkspaceLimit);
  const double refused = planner.guard_microseconds(plan) +
                         planner.panels(plan) * native_microseconds(planner.largest_panel(plan), 0);
  return kLeastGain * planner.microseconds(plan) < native && refused < kGreatestLoss * native;
}

Choice<Args> choose(const Args& args, std::size_t workspace_limit) {
  if (std::min(args.m, args.n) == 1) {
    return cuda_core::choose<kMatrixVectorF64>(args, workspace_limit);
  }
  if (current_gpu().sm == kHopper && Index{args.m} * args.n > kFewestInt8Terms / args.k) {
    const Choice<Args> choice = int8_rung.choose(args, workspace_limit);
    if (choice.launch && int8_pays(args, int8::Planner::kPlans[choice.plan])) return choice;
  }
  return Native::choose(args, workspace_limit);
}

core::Configs<Args> configs() {
  static const auto all =
      core::joined<Args>({Native::configs(), current_gpu().sm == kHopper ? int8_rung.configs()
                                                                         : core::Configs<Args>{}},
                         {{"matrix_vector", kMatrixVectorF64}});
  return all;
}

constexpr Rung kTiled =
    core::rung_choosing<Args, choose>({.configs = configs, .features = native::Planner::kFeatures});

}  // namespace

extern const Rung auto_rung = tiny::Before<F64, kTiled>::rung();

}  // namespace rungs::matmul::f64
