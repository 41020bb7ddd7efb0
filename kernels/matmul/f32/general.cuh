// FP32 matmul on CUDA cores for every size, alignment and transpose, on every card.
#pragma once

#include "rungs/matmul.hpp"

namespace rungs::matmul::f32 {

std::size_t general_workspace_bytes(const Args& args);

// Gives the same bits on every run. A small output with a long K is split along K through
// args.workspace, which takes a second launch; a null workspace forbids that.
void launch_general(const Args& args, Stream stream);

}  // namespace rungs::matmul::f32
