// A case that has run, with what the reports need to know of it.
#pragma once

#include <string>
#include <vector>

#include "options.hpp"
#include "rungs/harness/case.hpp"

namespace rungs::bench {

struct Result {
  const harness::Case* subject = nullptr;
  harness::Outcome outcome;
  harness::Cost cost;
};

// Those of one group.
using Results = std::vector<Result>;

// As the results files spell them.
struct Conditions {
  std::string cache;
  std::string regime;
  std::string inputs;
};
Conditions conditions_of(const Options& options);

// The card's or the CPU's name.
std::string device_name(Processor processor);

}  // namespace rungs::bench
