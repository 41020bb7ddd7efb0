// Register softmax: a row is read once, and waits in registers until its sum is known.
//
// Before: the row was read again to be written, a few bytes at a time.
// Change: each thread starts all its 16-byte loads at once and keeps them (HeldRow, in
//         held_row.cuh). A short row takes only a few lanes.
// Watch:  DRAM moves what a copy moves, until a row outgrows the registers of one block.
#include <cuda_bf16.h>

#include "softmax/held_row.cuh"
#include "softmax/launchers.hpp"

namespace rungs::softmax {
namespace {

// Four vectors a thread leave room for the most blocks on an SM; eight hold a row twice as long.
constexpr int kFewVectors = 4, kManyVectors = 8;
constexpr int kLargestTeamWithFew = 256;
constexpr int kRaggedLanes = 8;

template <class T, int kHeld>
__global__ void __launch_bounds__(kMaxTeam) register_resident(Arguments<T> args) {
  const HeldRow<T, kHeld> mine(row_of_team(args), threadIdx.x, blockDim.x);
  mine.write(merge_team(mine.summarize()));
}

template <int kHeld, class T>
void launch_holding(const Arguments<T>& args, Stream stream) {
  // A thread holds only one loose element, so a ragged row needs a few lanes however short it is.
  const bool ragged = args.columns * sizeof(T) % kVectorBytes != 0;
  const Index threads = std::max<Index>(threads_to_hold(args, kHeld),
                                        ragged ? std::min(args.columns, kRaggedLanes) : 1);
  launch_kernel(register_resident<T, kHeld>, team_per_row(args.rows, threads), stream, args);
}

}  // namespace

template <class T>
void launch_register(const Arguments<T>& args, Stream stream) {
  if (threads_to_hold(args, kFewVectors) <= kLargestTeamWithFew) {
    launch_holding<kFewVectors>(args, stream);
  } else {
    launch_holding<kManyVectors>(args, stream);
  }
}
template void launch_register(const f32::Args&, Stream);
template void launch_register(const bf16::Args&, Stream);

namespace f32 {
extern const Rung register_rung{.launch = launch_register<float>};
}

}  // namespace rungs::softmax
