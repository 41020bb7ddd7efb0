// The histogram's shapes, keys, reference and ladder.
#include <atomic>

#include "core/elementwise.hpp"
#include "rungs/atomics.hpp"
#include "rungs/harness/errors.hpp"
#include "rungs/harness/family.hpp"
#include "rungs/harness/shape.hpp"

namespace rungs::harness {

void bind_to_cub_histogram(Contender& contender);

namespace {

using atomics::u32::Args;

constexpr const char* kForm = "COUNTxBINS";

Args parse_shape(std::string_view text) {
  const std::vector<Index> sizes = parse_sizes(text, kForm);
  // CUB's workspace holds a whole histogram for each block.
  if (sizes[1] > 65536) throw BadInput("shape '" + std::string(text) + "': BINS is at most 65536");
  return {sizes[0], static_cast<std::uint32_t>(sizes[1])};
}

// The key `bins` is not counted, so that even a single counter depends on the data.
void draw_keys(const Tensor& tensor, std::uint32_t bins, std::uint64_t seed) {
  auto* keys = tensor.data<std::uint32_t>();
  for_each(tensor.processor(), tensor.view().count(),
           [=] RUNGS_PORTABLE(Index i) { keys[i] = random_bits(seed, i) % (bins + 1); });
}

RUNGS_PORTABLE void increment(double& count) {
#ifdef __CUDA_ARCH__
  atomicAdd(&count, 1.0);
#else
  std::atomic_ref(count).fetch_add(1);
#endif
}

void expect_counts(const Problem& problem, const Args& args) {
  expect_each(problem, [] RUNGS_PORTABLE(Index /*bin*/) { return Expected{}; });
  auto* counts = problem.expected().data<double>();
  for_each(problem.processor(), args.count, [=] RUNGS_PORTABLE(Index i) {
    if (args.keys[i] < args.bins) increment(counts[args.keys[i]]);
  });
}

class HistogramProblem : public ProblemOf<Args> {
 public:
  HistogramProblem(const std::string& shape, Processor processor)
      : ProblemOf(processor), shape_(parse_shape(shape)) {
    add_input("keys", Element::u32, {1, shape_.count});
    add_output("counts", Element::u32, {1, shape_.bins});
  }

  Args args() const override {
    return {shape_.count, shape_.bins, keys().data<std::uint32_t>(),
            output().data<std::uint32_t>()};
  }
  Cost cost() const override { return {0, keys().bytes() + output().bytes()}; }
  bool has_exact_pass() const override { return false; }  // every pass is exact
  void draw_inputs(const Draw& draw) override {
    draw_keys(keys(), shape_.bins, seed_for(keys(), draw));
  }
  void compute_reference(const Draw& /*draw*/) override { expect_counts(*this, args()); }

 private:
  const Tensor& keys() const { return inputs().front(); }

  Args shape_;
};

std::string canonical_shape(std::string_view text) {
  const Args shape = parse_shape(text);
  return join_sizes({shape.count, shape.bins});
}

std::string random_shape(std::uint64_t seed) {
  return join_sizes({random_size(seed, 0, 50000), random_size(seed, 1, 2000)});
}

}  // namespace

Family atomics_family() {
  Ladder ladder = ladder_of<Args, HistogramProblem>("atomics", "u32");
  ladder.gpu_baseline = "cub";
  ladder.contenders.push_back({.name = "cub", .idea = "CUB's DeviceHistogram::HistogramEven."});
#if RUNGS_HAS_CUDA
  bind_to_cub_histogram(ladder.contenders.back());
#endif
  return {.name = "atomics",
          .shape_form = kForm,
          .canonical_shape = canonical_shape,
          .gpu_shapes = {"67108864x1", "67108864x256"},
          .cpu_shapes = {"4194304x256"},
          .edge_shapes = {"1x1", "5x300", "257x1", "1025x7", "8191x256", "8193x1025", "20011x8192",
                          "1000x8193", "2200003x31"},
          .random_shape = random_shape,
          .ladders = {std::move(ladder)}};
}

}  // namespace rungs::harness
