// A model of the time that a plan takes on Hopper.
#pragma once

#include "matmul/engine/plan.hpp"

namespace rungs::matmul::engine {

// In microseconds, less what every plan pays. It serves only to rank plans.
double estimated_time(const Shape& shape, const Plan& plan, int multiprocessors);

}  // namespace rungs::matmul::engine
