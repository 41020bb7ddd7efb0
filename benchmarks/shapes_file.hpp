// Shapes from a CSV file, as a person or a spreadsheet saved it.
#pragma once

#include <string>
#include <vector>

#include "rungs/harness/family.hpp"

namespace rungs::bench {

struct GivenShape {
  std::string text;
  const harness::Family* family = nullptr;  // null if any family may read it
  std::string origin;                       // "FILE:LINE: ", or empty
};

// Throws BadInput, naming the line at fault.
std::vector<GivenShape> read_shapes_file(const std::string& path);

}  // namespace rungs::bench
