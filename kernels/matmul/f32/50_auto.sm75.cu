// Auto matmul: one entry point that picks an FP32 kernel by the card and the shape.
//
// Before: the caller has to know which kernel suits a shape, and which the card can run.
// Change: a matrix times a vector goes to a kernel that only streams memory. On Hopper, all but the
//         shortest sums go to the split kernels. The general CUDA-core kernel takes the rest.
// Watch:  the kernels' names in a profile, as the shape changes.
#include <algorithm>
#include <vector>

#include "common/launch.cuh"
#include "matmul/f32/general.cuh"
#include "matmul/f32/matrix_vector.cuh"

namespace rungs::matmul::f32 {

extern const Rung split_rung;

namespace {

constexpr int kHopper = 90;
// In a shorter sum FP32 rounds so few times that the error of splitting would stand out.
constexpr int kShortestSplitSum = 64;

bool is_matrix_vector(const Args& args) { return args.m == 1 || args.n == 1; }

constexpr Rung kGeneral{
    .launch = [](const Args& args, Stream stream) { launch_general(args, stream); },
    .workspace_bytes = general_workspace_bytes};

constexpr Rung kMatrixVector{.launch = launch_matrix_vector,
                             .declines = [](const Args& args) -> const char* {
                               return is_matrix_vector(args) ? nullptr : "needs an M or an N of 1";
                             },
                             .workspace_bytes = [](const Args&) { return std::size_t{0}; }};

const Rung& choose(const Args& args) {
  // Those kernels do not share K among blocks, so the lines must be many, or else soon over.
  constexpr int kManyLines = 3072;
  constexpr int kShortLine = 2048;
  if (is_matrix_vector(args) && (std::max(args.m, args.n) >= kManyLines || args.k <= kShortLine)) {
    return kMatrixVector;
  }
  return current_gpu().sm == kHopper && args.k >= kShortestSplitSum ? split_rung : kGeneral;
}

std::span<const Config<Args>> configs() {
  static const std::vector<Config<Args>> all = [] {
    std::vector<Config<Args>> list{{"general", kGeneral}, {"matrix_vector", kMatrixVector}};
    if (current_gpu().sm == kHopper) {
      const auto split = split_rung.configs();
      list.insert(list.end(), split.begin(), split.end());
    }
    return list;
  }();
  return all;
}

}  // namespace

extern const Rung auto_rung{
    .launch = [](const Args& args, Stream stream) { choose(args).launch(args, stream); },
    .workspace_bytes = [](const Args& args) { return choose(args).workspace_bytes(args); },
    .configs = configs};

}  // namespace rungs::matmul::f32
