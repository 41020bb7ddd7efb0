// The reference of a problem whose elements can each be worked out alone. For .cu files.
#pragma once

#include "rungs/harness/loops.hpp"
#include "rungs/harness/problem.hpp"

namespace rungs::harness {

struct Expected {
  double value = 0;
  double tolerance = 0;
};

// `formula(i)` gives the Expected of the output's element i.
template <class Formula>
void expect_each(const Problem& problem, const Formula& formula) {
  auto* values = problem.expected().data<double>();
  auto* tolerances = problem.tolerance().data<double>();
  const Tensor& output = problem.output();
  for_each(output.processor(), output.view().count(), [=] RUNGS_PORTABLE(Index i) {
    const Expected expected = formula(i);
    values[i] = expected.value;
    tolerances[i] = expected.tolerance;
  });
}

}  // namespace rungs::harness
