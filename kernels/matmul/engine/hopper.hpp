// The engine's entry points on compute capability 9.0. Each type's are compiled in a file of its
// own, so that code for other cards can link to them.
#pragma once

#include "matmul/engine/plan.hpp"
#include "rungs/matmul.hpp"

namespace rungs::matmul::engine {

template <class Type>
struct Hopper {
  static std::size_t workspace_bytes(const Arguments<Type>& args, const Plan& plan);
  static void launch(const Arguments<Type>& args, const Plan& plan, Stream stream);
};

}  // namespace rungs::matmul::engine
