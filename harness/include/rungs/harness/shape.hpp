// Reading the sizes in a shape's text.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "rungs/rung.hpp"

namespace rungs::harness {

struct SizeLimits {
  Index lowest = 1;
  Index highest = std::numeric_limits<int>::max();
};

// Reads sizes joined by "x", one for each name in `form`: "35x79" by "ROWSxCOLUMNS". Throws
// BadInput, naming the size at fault.
std::vector<Index> parse_sizes(std::string_view text, std::string_view form,
                               SizeLimits limits = {});

std::string join_sizes(const std::vector<Index>& sizes);

// A size from 1 to `highest`, small ones as likely as large ones are on a logarithmic scale.
Index random_size(std::uint64_t seed, int which, Index highest);

}  // namespace rungs::harness
