// Describes a matrix to TMA, on the host. The driver's encoder is looked up at run time, because a
// program linked to libcuda would not start without a driver.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include "common/arithmetic.hpp"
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
};

// A row-major matrix that is moved in boxes of at most 256 x 256. A swizzled box is no wider than
// its swizzle. Callers check tma_can_address first: a map that cannot be encoded faults its kernel.
template <class T>
CUtensorMap make_tensor_map(const T* matrix, Extent size, Index leading_dimension, Extent box,
                            Swizzle swizzle = Swizzle::bytes128, LoadOptions options = {}) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4);
  const auto type = sizeof(T) == 1           ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : sizeof(T) == 2         ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                    : options.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                             : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const auto mode = swizzle == Swizzle::bytes128  ? CU_TENSOR_MAP_SWIZZLE_128B
                    : swizzle == Swizzle::bytes64 ? CU_TENSOR_MAP_SWIZZLE_64B
                    : swizzle == Swizzle::bytes32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                  : CU_TENSOR_MAP_SWIZZLE_NONE;
  const cuuint64_t sizes[] = {cuuint64_t(size.columns), cuuint64_t(size.rows)};
  const cuuint64_t row_bytes = leading_dimension * sizeof(T);
  const cuuint32_t box_sizes[] = {cuuint32_t(box.columns), cuuint32_t(box.rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map{};
  tensor_map_encoder()(&map, type, 2, const_cast<T*>(matrix), sizes, &row_bytes, box_sizes, steps,
                       CU_TENSOR_MAP_INTERLEAVE_NONE, mode,
                       options.fetches_256_bytes ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                                 : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                       CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

}  // namespace rungs
