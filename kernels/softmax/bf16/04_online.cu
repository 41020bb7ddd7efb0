// Online softmax: one pass finds both the maximum and the sum.
//
// The kernel and its lesson are in ../f32/04_online.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung online_rung{.launch = launch_online<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
