// Holds a function of one's own to the suite's gate, on all of its family's test shapes.
#include <cstdio>

#include "rungs/harness/run.hpp"
#include "rungs/vector_add.hpp"

namespace harness = rungs::harness;
using rungs::vector_add::f32::Args;

void add(const Args& args, rungs::Stream /*unused*/) {
  for (rungs::Index i = 0; i < args.count; ++i) args.output[i] = args.a[i] + args.b[i];
}

int main() try {
  const rungs::Rung<Args> rung{.launch = add};
  harness::Case subject{.ladder = &harness::find_ladder("vector_add", "f32"),
                        .contender = harness::contender_of<Args>(
                            {.name = "add", .needs = {rungs::Processor::cpu}, .rung = &rung})};
  for (const std::string& shape : harness::test_shapes(harness::find_family("vector_add"), 1)) {
    subject.shape = shape;
    const harness::Outcome outcome = harness::run_case(subject);
    if (outcome.status != harness::Status::ok)
      throw std::runtime_error(subject.name() + ": " + outcome.message);
  }
  std::puts("Right on every shape.");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
