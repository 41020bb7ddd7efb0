// What NVML says of the open card. The library is loaded at run time, and may be missing.
#pragma once

#include <string>

#include "rungs/harness/timer.hpp"

namespace rungs::harness::nvml {

// Reading the energy counter is slow, so it is done only on request.
Reading read(bool with_energy);
// Empty if unknown.
std::string driver_version();

}  // namespace rungs::harness::nvml
