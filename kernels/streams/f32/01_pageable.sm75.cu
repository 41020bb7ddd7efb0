// Pageable round trip: upload, two kernels and download, from ordinary host memory.
//
// Before: the data was already on the card, and only kernels were timed.
// Change: the copies count too. The card cannot reach memory that the system may move, so the
//         driver passes it through a buffer of its own, and the copy calls block the CPU.
// Watch:  the kernels are a sliver of the timeline; a CPU memcpy sets the pace.
#include "streams/stages.cuh"

namespace rungs::streams::f32 {

extern const Rung pageable_rung{.launch = launch_in_order, .workspace_bytes = device_array_bytes};

}  // namespace rungs::streams::f32
