// A case that has run, with what the reports need to know of it.
#pragma once

#include <string>
#include <vector>

#include "rungs/harness/case.hpp"

namespace rungs::bench {

struct Result {
  const harness::Case* subject = nullptr;
  harness::Outcome outcome;
  harness::Cost cost;
};

// Those of one group.
using Results = std::vector<Result>;

// The card's or the CPU's name.
std::string device_name(Processor processor);

}  // namespace rungs::bench
