// Naive softmax: one thread owns a row, and walks it three times.
//
// The kernel and its lesson are in ../f32/01_naive.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung naive_rung{.launch = launch_naive<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
