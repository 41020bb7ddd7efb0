// One entry point for every convolution: it picks a rung by the shape and the card.
//
// Before: the caller had to know which rung suits a layer, and what each one declines.
// Change: a rule on the filters in a group, which is how often a loaded pixel can be reused.
// Watch:  on each layer it matches the best of the rungs before it.
#include "common/launch.cuh"
#include "rungs/conv2d.hpp"

namespace rungs::conv2d::f32 {

extern const Rung naive_rung, tiled_rung, unrolled_rung, depthwise_rung, implicit_gemm_rung,
    split_rung;

namespace {

// With fewer filters in a group, most of a matrix product's tile would be empty.
constexpr int kFiltersForProduct = 12;
// With fewer terms, writing the output is all the work, and tensor cores have nothing to speed up.
constexpr int kTermsForTensorCores = 16;

const Rung& choose(const Args& args) {
  const auto takes = [&args](const Rung& rung) { return !rung.declines(args); };
  const Shape& shape = args.shape;
  if (shape.filters / shape.groups < kFiltersForProduct || shape.depth() < kTermsForTensorCores) {
    for (const Rung* rung : {&depthwise_rung, &unrolled_rung, &tiled_rung}) {
      if (takes(*rung)) return *rung;
    }
    return naive_rung;
  }
  if (current_gpu().sm == 90 && takes(split_rung)) return split_rung;
  return takes(implicit_gemm_rung) ? implicit_gemm_rung : naive_rung;
}

void launch(const Args& args, Stream stream) { choose(args).launch(args, stream); }

std::size_t workspace_bytes(const Args& args) {
  const Rung& rung = choose(args);
  return rung.workspace_bytes ? rung.workspace_bytes(args) : 0;
}

}  // namespace

extern const Rung auto_rung{.launch = launch, .workspace_bytes = workspace_bytes};

}  // namespace rungs::conv2d::f32
