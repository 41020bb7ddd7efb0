// What NVML says of the open card. The library is loaded at run time, and may be missing.
#pragma once

#include <string>

#include "rungs/harness/timer.hpp"

namespace rungs::harness::nvml {

Reading read();
// Empty if unknown.
std::string driver_version();

}  // namespace rungs::harness::nvml
