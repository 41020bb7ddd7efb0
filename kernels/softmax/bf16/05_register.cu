// Register softmax: a row is read once, and waits in registers until its sum is known.
//
// The kernel and its lesson are in ../f32/05_register.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung register_rung{.launch = launch_register<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
