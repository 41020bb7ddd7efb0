// The library that convolution is measured against. It exists only in a build with cuDNN.
#pragma once

#include "rungs/harness/contender.hpp"

namespace rungs::harness {

std::vector<Launcher> bind_cudnn_conv2d(Problem& problem);
std::vector<Launcher> bind_cudnn_legacy(Problem& problem);

}  // namespace rungs::harness
