// What a comparison finds, before it is put into words.
#pragma once

#include <limits>

#include "rungs/harness/tensor.hpp"

namespace rungs::harness {

struct Tally {
  static constexpr Index kNone = std::numeric_limits<Index>::max();

  Index bad = 0;
  Index first_bad = kNone;
  double value = 0;  // these three at first_bad
  double expected = 0;
  double tolerance = 0;
  Index unwritten = 0;
  Index first_unwritten = kNone;
  Index last_unwritten = -1;
  double squared_error = 0;
  double squared_expected = 0;

  RUNGS_PORTABLE void merge(const Tally& other) {
    if (other.first_bad < first_bad) {
      first_bad = other.first_bad;
      value = other.value;
      expected = other.expected;
      tolerance = other.tolerance;
    }
    if (other.first_unwritten < first_unwritten) first_unwritten = other.first_unwritten;
    if (other.last_unwritten > last_unwritten) last_unwritten = other.last_unwritten;
    bad += other.bad;
    unwritten += other.unwritten;
    squared_error += other.squared_error;
    squared_expected += other.squared_expected;
  }
};

Tally tally_of(const Tensor& output, const Tensor& expected, const Tensor* tolerance);

}  // namespace rungs::harness
