// Stores a warp's results through shared memory, one patch at a time.
//
// 16-bit results take half the registers of the sums, so they can wait there while the next tile
// is being multiplied. The tensor cores then never wait for memory to take a tile.
#pragma once

#include "common/mma.cuh"
#include "common/swizzle.hpp"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "matmul/engine/elements.cuh"
#include "matmul/engine/fragment.hpp"
#include "matmul/engine/operands.hpp"
#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {

// FP32 results leave at once, since they would fill the registers. `map` has a box for each of the
// warp's runs, and `rows` are the thread's own.
template <int kBuffers, int kCount>
__device__ __forceinline__ void store_patches(const float (&sums)[kCount], const CUtensorMap& map,
                                              unsigned char* buffers, RowPair runs, RowPair rows,
                                              int left) {
  constexpr int kPerPatch = kPatchBytes / sizeof(float) / 32;
  static_assert(kCount / kPerPatch % kBuffers == 0, "each tile starts with the first buffer");
  const auto offset_of = [&](int row) {
    const int line = row % kRunRows + (row >= runs.second ? kRunRows : 0);
    return swizzled(line * kLineBytes + threadIdx.x % 4 * sizeof(float2));
  };
  const unsigned offsets[] = {offset_of(rows.first), offset_of(rows.second)};
#pragma unroll
  for (int first = 0; first < kCount; first += kPerPatch) {
    unsigned char* buffer = buffers + first / kPerPatch % kBuffers * kPatchBytes;
    tma_store_wait<kBuffers - 1>();
    __syncwarp();  // the buffer's last patch has been read
#pragma unroll
    for (int i = 0; i < kPerPatch; i += 2) {
      *reinterpret_cast<float2*>(buffer + (offsets[i / 2 % 2] ^ i / 4 * 32)) = {
          sums[first + i], sums[first + i + 1]};
    }
    fence_async_proxy();
    __syncwarp();  // the patch is complete
    if (elect_one()) {
      tma_store_streaming(map, runs.first, left + 2 * first, buffer);
      tma_store_streaming(map, runs.second, left + 2 * first, buffer + kRunRows * kLineBytes);
      tma_store_commit();
    }
  }
}

// 16-bit results.
template <class Out, int kColumns, int kBuffers>
class StagedStore {
 public:
  // `map` describes the result in patches, if it is stored by TMA.
  __device__ StagedStore(const Output<Out>& output, const CUtensorMap& map, bool by_tma,
                         unsigned char* buffers)
      : output_(output), map_(map), by_tma_(by_tma), buffers_(buffers) {}

  // Takes the warp's 16 rows of a tile. Those of the last tile must have been drained.
  __device__ __forceinline__ void take(const float (&sums)[kColumns / 2], Corner corner) {
#pragma unroll
    for (int i = 0; i < kColumns / 4; ++i) packed_[i] = pack<Out>(sums[2 * i], sums[2 * i + 1]);
    next_ = corner;
    patch_bit_ = 1;
    columns_left_ = corner.row < output_.rows ? min(kColumns, output_.columns - corner.column) : 0;
  }

  __device__ __forceinline__ void store_a_patch() {
    if (columns_left_ <= 0) return;
    unsigned char* buffer = buffers_ + buffer_ * kPatchBytes;
    buffer_ = buffer_ + 1 == kBuffers ? 0 : buffer_ + 1;
    tma_store_wait<kBuffers - 1>();
    __syncwarp();  // the buffer's last patch has been read
    fill(buffer);
    fence_async_proxy();
    __syncwarp();  // the patch is complete
    if (__builtin_expect(!by_tma_, false)) {
      store_elements(buffer);
    } else if (elect_one()) {
      tma_store_streaming(map_, next_.row, next_.column, buffer);
      tma_store_commit();
    }
    patch_bit_ <<= 1;
    next_.column += kPatchColumns;
    columns_left_ -= kPatchColumns;
  }

  __device__ __forceinline__ void drain() {
#pragma unroll 1
    while (columns_left_ > 0) store_a_patch();
  }

 private:
  static constexpr int kPatchColumns = kLineBytes / 2;
  static constexpr int kPerPatch = kPatchColumns / 4;

  __device__ __forceinline__ void fill(unsigned char* buffer) {
    const int lane = threadIdx.x % 32;
    const unsigned offset = swizzled(lane % 16 * kLineBytes + lane / 16 * 16);
    // Registers cannot be indexed at run time, so each patch has instructions of its own.
#pragma unroll
    for (int patch = 0; patch < kColumns / kPatchColumns; ++patch) {
      if (!(patch_bit_ >> patch & 1)) continue;
#pragma unroll
      for (int i = 0; i < kPerPatch; i += 4) {
        const std::uint32_t* four = packed_ + patch * kPerPatch + i;
        store_matrices(buffer + (offset ^ i * 8), {four[0], four[1], four[2], four[3]});
      }
    }
  }

  __device__ __forceinline__ void store_elements(const unsigned char* buffer) {
    const int lane = threadIdx.x % 32;
    const int rows = min(kPatchRows, output_.rows - next_.row);
    Out* to = output_.at(next_.row, next_.column + lane);
#pragma unroll 2
    for (int row = 0; row < rows; ++row, to += output_.leading) {
      const unsigned offset = swizzled(row * kLineBytes + lane * sizeof(Out));
      const Out near = *reinterpret_cast<const Out*>(buffer + offset);
      const Out far = *reinterpret_cast<const Out*>(buffer + (offset ^ kLineBytes / 2));
      if (lane < columns_left_) to[0] = near;
      if (lane + 32 < columns_left_) to[32] = far;
    }
  }

  const Output<Out>& output_;
  const CUtensorMap& map_;
  bool by_tma_;
  unsigned char* buffers_;
  int buffer_ = 0;
  unsigned patch_bit_ = 0;  // a plain index would tempt the compiler to move packed_ to memory
  Corner next_{};
  int columns_left_ = 0;
  std::uint32_t packed_[kColumns / 4];
};

}  // namespace rungs::matmul::engine
