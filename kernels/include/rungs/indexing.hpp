// Every thread of a 3-D grid of 3-D blocks writes its flattened id at its own place in a volume.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::indexing::u32 {

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct Args {
  Extent grid;   // in blocks
  Extent block;  // in threads
  // One cell for each thread, fewer than 2^32 in all, with x running fastest, then y. An id counts
  // the threads of all earlier blocks, then the earlier threads of its own block, in that order
  // too.
  std::uint32_t* ids = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::indexing::u32
