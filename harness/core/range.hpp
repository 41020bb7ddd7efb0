// An NVTX range in the domain "rungs", for as long as the object lives.
#pragma once

#include <string>

namespace rungs::harness {

class Range {
 public:
  explicit Range(const std::string& name);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();
};

}  // namespace rungs::harness
