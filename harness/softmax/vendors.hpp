// The library that softmax is shown beside. It exists only in a build with cuDNN.
#pragma once

#include "rungs/harness/contender.hpp"

namespace rungs::harness {

void bind_cudnn_softmax(Contender& contender);

}  // namespace rungs::harness
