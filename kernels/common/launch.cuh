// The one place where rungs meet the CUDA runtime. The tests swap this header for one that runs
// plain kernels on the CPU.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <utility>

#include "common/arithmetic.hpp"

namespace rungs {

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
  unsigned cluster_blocks = 1;  // along x; more than 1 needs sm_90
  // Lets the kernel start while the one before it drains (sm_90). It must then execute
  // griddepcontrol.wait before it touches global memory.
  bool overlaps_previous = false;
  // For a kernel whose shared_bytes differ between launches. The limit belongs to the kernel, so
  // one host thread must not lower it under another's launch.
  std::size_t most_shared_bytes = 0;
};

struct Gpu {
  int sm = 0;  // compute capability, as 90 for 9.0
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
};

inline Gpu current_gpu() {
  int device = 0;
  cudaGetDevice(&device);
  const auto read = [device](cudaDeviceAttr attribute) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  return {10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor),
          read(cudaDevAttrMultiProcessorCount), read(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

template <class... Parameters, class... Values>
void launch_kernel(void (*kernel)(Parameters...), const Grid& grid, Stream stream,
                   Values&&... values) {
  constexpr unsigned kPortableClusterBlocks = 8;
  if (grid.shared_bytes > 0) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         static_cast<int>(std::max(grid.shared_bytes, grid.most_shared_bytes)));
  }
  if (grid.cluster_blocks > kPortableClusterBlocks) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  }
  cudaLaunchAttribute attributes[2]{};
  cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes, stream, attributes, 0};
  if (grid.cluster_blocks > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {grid.cluster_blocks, 1, 1};
  }
  if (grid.overlaps_previous) {
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  cudaLaunchKernelEx(&config, kernel, std::forward<Values>(values)...);
}

inline void zero_async(void* device_memory, std::size_t bytes, Stream stream) {
  cudaMemsetAsync(device_memory, 0, bytes, stream);
}

// The block's Grid::shared_bytes, aligned for any use.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(1024) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

}  // namespace rungs
