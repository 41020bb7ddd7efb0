// The baseline's candidates, in a build with cuDNN. Each of its two interfaces wins on some layers.
#pragma once

#include "rungs/conv2d.hpp"
#include "rungs/harness/contender.hpp"

namespace rungs::harness {

constexpr std::size_t kMostCudnnWorkspaceBytes = std::size_t{2} << 30;

// The older interface alone can hold the unfused Winograd algorithm to true FP32.
std::vector<Launcher> cudnn_algorithms(const conv2d::f32::Args& args);
// The graph interface offers several kernels for one algorithm.
std::vector<Launcher> cudnn_engines(const conv2d::f32::Args& args);

}  // namespace rungs::harness
