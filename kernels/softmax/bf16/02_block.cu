// Block softmax: a block shares a row, and combines its threads' results in shared memory.
//
// The kernel and its lesson are in ../f32/02_block.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung block_rung{.launch = launch_block<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
