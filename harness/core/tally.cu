#include "core/tally.hpp"

#include "rungs/harness/loops.hpp"

namespace rungs::harness {
namespace {

// Every comparison is written so that a NaN on the wrong side makes it false.
RUNGS_PORTABLE bool is_right(Element element, double value, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(value);
  if (std::isinf(expected)) return value == expected;
  return value >= round_to(element, expected - tolerance) &&
         value <= round_to(element, expected + tolerance);
}

}  // namespace

Tally tally_of(const Tensor& output, const Tensor& expected, const Tensor* tolerance) {
  const View view = output.view();
  const double* references = expected.data<double>();
  const double* tolerances = tolerance ? tolerance->data<double>() : nullptr;
  const auto look = [=] RUNGS_PORTABLE(Tally & tally, Index i) {
    const std::uint64_t bits = view.bits(i);
    const double value = decode(view.element, bits);
    const double reference = references[i];
    const double allowed = tolerances ? tolerances[i] : 0;
    if (std::isfinite(value) && std::isfinite(reference)) {
      tally.squared_error += (value - reference) * (value - reference);
      tally.squared_expected += reference * reference;
    }
    // An integer's poison is also a legal result.
    if (bits == view.poison() && value != reference) {
      tally.merge({1, i, value, reference, allowed, 1, i, i});
    } else if (!is_right(view.element, value, reference, allowed)) {
      tally.merge({1, i, value, reference, allowed});
    }
  };
  return total_of<Tally>(output.processor(), view.count(), look);
}

}  // namespace rungs::harness
