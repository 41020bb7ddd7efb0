// Chooses among the split kernels, and runs the choice.
#pragma once

#include "matmul/split/schedule.hpp"
#include "rungs/matmul.hpp"

namespace rungs::matmul::split {

enum class Method {
  packed,    // FP16 parts, which a first pass writes to the workspace
  streamed,  // TF32 parts, split inside the multiplying kernel
};

struct Plan {
  Method method;
  TileShape shape;
  Sharing sharing;
};

Schedule schedule_for(const Plan& plan, const f32::Args& args, int multiprocessors);

// The plan that a model of the H100 expects to be fastest.
Plan choose_plan(const f32::Args& args, int multiprocessors);

}  // namespace rungs::matmul::split
