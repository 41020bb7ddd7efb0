// Auto: the engine of bf16/auto, on FP16 operands.
//
// Before: BF16 keeps FP32's range, and 8 bits of precision.
// Change: FP16 trades range for 11 bits, through the same instructions.
// Watch:  the error falls eightfold; the wider multipliers draw a little more power.
#include "matmul/engine/auto.cuh"

namespace rungs::matmul::f16 {

extern const Rung auto_rung = engine::Auto<F16>::rung();

}  // namespace rungs::matmul::f16
