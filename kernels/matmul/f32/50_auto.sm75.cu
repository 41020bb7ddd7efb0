// Auto matmul: one entry point that picks an FP32 kernel by the card and the shape.
//
// Before: the caller has to know which kernel suits a shape, and which the card can run.
// Change: a matrix times a vector goes to a kernel that only streams memory. On Hopper, short sums
//         and small products go to the FP64 tensor cores, and the others to the split kernels. The
//         general CUDA-core kernel serves other cards.
// Watch:  the kernels' names in a profile, as the shape changes.
#include "matmul/cuda_core/kernels.hpp"
#include "matmul/split/planner.hpp"
#include "matmul/tiny/tiny.cuh"
#include "matmul/widened/planner.hpp"

namespace rungs::matmul::f32 {

namespace {

using cuda_core::kGeneral;
using cuda_core::kMatrixVector;
using Split = core::Planned<split::Planner>;
using Widened = core::Planned<widened::Planner>;

constexpr int kHopper = 90;
// In a shorter sum FP32 rounds so few times that the error of splitting would stand out.
constexpr int kShortestSplitSum = 64;
// The streamed kernel redoes no sum that a single term dominates, so it needs longer ones. On a
// small result FP32 kernels split K, which makes them more exact, so it needs longer ones still.
constexpr int kShortestStreamedSum = 128;
constexpr Index kSmallResult = 1 << 16;

bool is_matrix_vector(const Args& args) {
  // Tensor cores do better with several vectors, unless the product is over before they start.
  constexpr Index kFewTerms = 1 << 23;
  constexpr int kShortLine = 8192;
  const int vectors = std::min(args.m, args.n);
  const bool is_brief =
      args.k <= kShortLine && Index{args.m} * args.n <= kFewTerms / args.k / args.batch;
  // Lines that run along a short K leave most of each line's threads idle.
  const bool is_short_across =
      args.k < kShortestStreamedSum && !core::product_of(args).upright().left.k_major();
  return vectors == 1 || (vectors <= cuda_core::kMostVectors && (is_brief || is_short_across));
}

// Those of the split's plans that are as accurate as FP32 on this shape.
class AccurateSplit : public split::Planner {
 public:
  AccurateSplit(const Args& args, const Gpu& gpu) : Planner(args, gpu), args_(args) {}

  bool suits(const Plan& plan) const {
    const bool small = Index{args_.m} * args_.n * args_.batch <= kSmallResult;
    return args_.k >= (plan.packs ? kShortestSplitSum : (small ? 2 : 1) * kShortestStreamedSum);
  }

 private:
  const Args& args_;
};

Choice<Args> choose(const Args& args, std::size_t workspace_limit) {
  if (is_matrix_vector(args)) return cuda_core::choose<kMatrixVector>(args, workspace_limit);
  if (const Gpu gpu = current_gpu(); gpu.sm == kHopper) {
    const core::Answer by_parts = core::Planned<AccurateSplit>::ask(args, workspace_limit);
    const bool splits = by_parts.plan >= 0;
    if (gpu.has_fast_fp64) {
      const core::Answer whole = Widened::ask(args, workspace_limit);
      if (!splits || whole.microseconds < by_parts.microseconds) return Widened::follow(whole);
    }
    if (splits) return Split::follow(by_parts);
  }
  return cuda_core::choose<kGeneral>(args, workspace_limit);
}

core::Configs<Args> configs() {
  static const auto all =
      core::joined<Args>({Split::configs(), Widened::configs()},
                         {{"general", kGeneral}, {"matrix_vector", kMatrixVector}});
  constexpr std::size_t kOfEveryCard = 2;
  return std::span(all).first(current_gpu().sm == kHopper ? all.size() : kOfEveryCard);
}

constexpr Rung kTiled = core::rung_choosing<Args, choose>(
    {.configs = configs, .features = kBatch | kBias | kActivation});

}  // namespace

extern const Rung auto_rung = tiny::Before<F32, kTiled>::rung();

}  // namespace rungs::matmul::f32
