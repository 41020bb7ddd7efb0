// Describes a matrix to TMA, on the host. The driver's encoder is looked up at run time, because a
// program linked to libcuda would not start without a driver.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include "common/launch.cuh"
#include "common/swizzle.hpp"

namespace rungs {

struct Extent {
  Index rows;
  Index columns;
};

// TMA takes only matrices whose rows all start on a 16-byte boundary.
template <class T>
bool tma_can_address(const T* matrix, Index leading_dimension) {
  return is_aligned(matrix, 16) && leading_dimension * sizeof(T) % 16 == 0;
}

inline auto tensor_map_encoder() {
  static void* const encoder = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &found, cudaEnableDefault);
#endif
    return found;
  }();
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encoder);
}

struct LoadOptions {
  bool rounds_to_tf32 = false;     // FP32 arrives rounded to nearest; wgmma alone would truncate it
  bool fetches_256_bytes = false;  // L2 reads memory in pairs of lines
  unsigned row_step = 1;           // at 2, a box has every other one of the rows that it spans
};

// Makes the map one of a batch of matrices, `stride` elements apart, which BatchCorners address.
struct BatchExtent {
  int matrices = 0;
  Index stride = 0;
};

// A row-major matrix that is moved in boxes of at most 256 x 256. A swizzled box is no wider than
// its swizzle. Callers check tma_can_address first.
template <class T>
CUtensorMap make_tensor_map(const T* matrix, Extent size, Index leading_dimension, Extent box,
                            Swizzle swizzle = Swizzle::bytes128, LoadOptions options = {},
                            BatchExtent batch = {}) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
  const auto type = sizeof(T) == 1           ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : sizeof(T) == 2         ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                    : sizeof(T) == 8         ? CU_TENSOR_MAP_DATA_TYPE_FLOAT64
                    : options.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                             : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const auto mode = swizzle == Swizzle::bytes128  ? CU_TENSOR_MAP_SWIZZLE_128B
                    : swizzle == Swizzle::bytes64 ? CU_TENSOR_MAP_SWIZZLE_64B
                    : swizzle == Swizzle::bytes32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                  : CU_TENSOR_MAP_SWIZZLE_NONE;
  const cuuint64_t sizes[] = {cuuint64_t(size.columns), cuuint64_t(size.rows),
                              cuuint64_t(batch.matrices)};
  const cuuint64_t strides[] = {
      leading_dimension * sizeof(T),
      (batch.matrices > 1 ? batch.stride : leading_dimension) * sizeof(T)};
  const cuuint32_t box_sizes[] = {cuuint32_t(box.columns), cuuint32_t(box.rows), 1};
  const cuuint32_t steps[] = {1, options.row_step, 1};
  CUtensorMap map{};
  const auto encode = tensor_map_encoder();
  if (encode == nullptr ||
      encode(&map, type, batch.matrices > 0 ? 3 : 2, const_cast<T*>(matrix), sizes, strides,
             box_sizes, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, mode,
             options.fetches_256_bytes ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                       : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    record_failure("a tensor map cannot be encoded");
  }
  return map;
}

}  // namespace rungs
