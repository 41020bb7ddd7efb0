// What the CUB baselines share. For .cu files that nvcc compiles.
#pragma once

#include <cub/version.cuh>

#include "rungs/harness/contender.hpp"
#include "rungs/harness/gpu.hpp"

namespace rungs::harness {

inline std::string cub_version() {
  return "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) +
         "." + std::to_string(CUB_SUBMINOR_VERSION);
}

// `call(workspace, bytes, stream)` is a CUB algorithm, which only sets `bytes` if given no
// workspace.
template <class Call>
std::vector<Launcher> cub_launcher(const Call& call) {
  std::size_t bytes = 0;
  gpu::expect(call(nullptr, bytes, gpu::stream()), "sizing CUB's workspace");
  const auto launch = [call, bytes](void* workspace, Stream stream) {
    std::size_t available = bytes;
    gpu::expect(call(workspace, available, stream), "launching CUB");
  };
  return {{launch, bytes}};
}

}  // namespace rungs::harness
