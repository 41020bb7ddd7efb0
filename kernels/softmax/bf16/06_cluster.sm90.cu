// Cluster softmax: a long row is spread over the registers of several blocks.
//
// The kernel and its lesson are in ../f32/06_cluster.sm90.cu.
#include "softmax/launchers.hpp"

namespace rungs::softmax::bf16 {

extern const Rung cluster_rung{.launch = launch_cluster<__nv_bfloat16>};

}  // namespace rungs::softmax::bf16
