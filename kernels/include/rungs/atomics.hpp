// A histogram: counts[bin] is the number of keys equal to bin. One bin makes a shared counter.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::atomics::u32 {

struct Args {
  Index count = 0;                      // at least 1, and less than 2^32
  std::uint32_t bins = 0;               // at least 1
  const std::uint32_t* keys = nullptr;  // a key of `bins` or more is not counted
  std::uint32_t* counts = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::atomics::u32
