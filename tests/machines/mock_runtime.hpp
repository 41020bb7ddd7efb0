// A CUDA runtime with one device for each of kCards. It runs nothing: it refuses what the card
// would refuse, and notes why. Only one thread may use it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "machines/cards.hpp"

namespace rungs::mock {

struct Record {
  int launches = 0;
  std::vector<std::string> refusals;
  std::set<const void*> kernels;  // that were asked about or launched
};

// What has happened since the last call.
Record take_record();

// While this is set, the driver is older than the toolkit, so it cannot compile its PTX.
inline bool driver_is_old = false;

}  // namespace rungs::mock
