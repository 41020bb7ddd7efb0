// My indexing on the CPU: every cell gets the id of the GPU thread that would own it.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/indexing.hpp"

namespace rungs::indexing::u32 {
namespace {

void launch(const Args& args, Stream /*unused*/) {
  const Extent grid = args.grid;
  const Extent size = args.block;
  std::uint32_t* cell = args.ids;
  for (unsigned z = 0; z < grid.z * size.z; ++z) {
    for (unsigned y = 0; y < grid.y * size.y; ++y) {
      for (unsigned x = 0; x < grid.x * size.x; ++x) {
        const unsigned block = (z / size.z * grid.y + y / size.y) * grid.x + x / size.x;
        const unsigned thread = (z % size.z * size.y + y % size.y) * size.x + x % size.x;
        *cell++ = block * size.x * size.y * size.z + thread;
      }
    }
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch};

}  // namespace rungs::indexing::u32
