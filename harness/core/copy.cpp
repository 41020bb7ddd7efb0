// The yardstick of memory-bound rungs: moving the same bytes and doing nothing else.
#include "rungs/harness/family.hpp"
#include "rungs/harness/gpu.hpp"

namespace rungs::harness {
namespace {

class CopyProblem : public Problem {
 public:
  explicit CopyProblem(double bytes) : Problem(Processor::gpu) {
    const Layout layout{1, static_cast<Index>(std::ceil(bytes / 2 / sizeof(float)))};
    add_input("source", Element::f32, layout);
    add_output("copy", Element::f32, layout, {}, false);
  }

  Cost cost() const override { return {0, 2 * output().bytes()}; }
  bool has_exact_pass() const override { return false; }
  std::string declines(Inputs /*inputs*/) const override { return ""; }
  void compute_reference(const Draw& /*draw*/) override {}  // the source is its own reference

  Verdict judge(const Draw& /*draw*/) const override {
    const bool same = output().checksum(Tensor::Part::elements) ==
                      inputs().front().checksum(Tensor::Part::elements);
    return same ? Verdict{"", 0} : Verdict{"the copy differs from its source"};
  }
};

}  // namespace

Contender copy_contender(const Ladder& ladder) {
  const auto bind = [](Problem& problem) {
    const auto launch = [&problem](void* /*workspace*/, Stream stream) {
      gpu::copy(problem.output().data<void>(), problem.inputs().front().data<void>(),
                static_cast<Index>(problem.output().bytes()), stream);
    };
    return std::vector<Launcher>{{launch}};
  };
  const auto own_problem = [make = ladder.make_problem](const std::string& shape, Processor on) {
    return std::make_unique<CopyProblem>(make(shape, on)->cost().bytes);
  };
  return {.name = "copy",
          .idea = "A device copy that reads and writes as many bytes as the problem must move.",
          .bind = bind,
          .own_problem = own_problem};
}

}  // namespace rungs::harness
