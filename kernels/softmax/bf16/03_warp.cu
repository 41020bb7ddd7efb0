// Warp softmax: lanes combine their results by shuffles, so a short row needs only one warp.
//
// The kernel and its lesson are in ../f32/03_warp.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung warp_rung{.launch = launch_warp<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
