// Runs a plan on the current card, which must be sm_90.
#pragma once

#include "matmul/split/plan.hpp"

namespace rungs::matmul::split {

std::size_t workspace_bytes(const Plan& plan, const f32::Args& args);
void run(const Plan& plan, const f32::Args& args, Stream stream);

}  // namespace rungs::matmul::split
