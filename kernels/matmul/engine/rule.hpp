// How `auto` chooses a plan: it estimates the time of each sensible one, and takes the shortest.
#pragma once

#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

Plan choose_hopper_plan(const Shape& shape, int multiprocessors);
Plan choose_portable_plan(const Shape& shape, int multiprocessors);

}  // namespace rungs::matmul::engine
