// Stores a warp's results through shared memory, one box at a time.
//
// 16-bit results take half the registers of the sums, so they can wait there while the next tile
// is being multiplied. The tensor cores then never wait for memory to take a tile.
#pragma once

#include "common/mma.cuh"
#include "common/swizzle.hpp"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "core/epilogue.cuh"
#include "matmul/tensor_core/gathered.hpp"

namespace rungs::matmul::tensor_core {

// FP32 results leave at once, since they would fill the registers. `map` has a box for each of the
// warp's runs.
template <int kBuffers, int kCount>
__device__ __forceinline__ void store_boxes(const float (&sums)[kCount], const CUtensorMap& map,
                                            unsigned char* buffers, RowPair runs,
                                            Fragment fragment) {
  const auto [batch, rows, left] = fragment;
  constexpr int kPerBox = kBoxBytes / sizeof(float) / 32;
  static_assert(kCount / kPerBox % kBuffers == 0, "each tile starts with the first buffer");
  const auto offset_of = [&](int row) {
    const int in_box = row % kRunRows + (row >= runs.second ? kRunRows : 0);
    return swizzled(in_box * kCacheLineBytes + threadIdx.x % 4 * sizeof(float2));
  };
  const unsigned offsets[] = {offset_of(rows.first), offset_of(rows.second)};
#pragma unroll
  for (int first = 0; first < kCount; first += kPerBox) {
    unsigned char* buffer = buffers + first / kPerBox % kBuffers * kBoxBytes;
    tma_store_wait<kBuffers - 1>();
    __syncwarp();  // the buffer's last box has been read
#pragma unroll
    for (int i = 0; i < kPerBox; i += 2) {
      *reinterpret_cast<float2*>(buffer + (offsets[i / 2 % 2] ^ i / 4 * 32)) = {
          sums[first + i], sums[first + i + 1]};
    }
    fence_async_proxy();
    __syncwarp();  // the box is complete
    if (elect_one()) {
      tma_store_streaming(map, {batch, runs.first, left + 2 * first}, buffer);
      tma_store_streaming(map, {batch, runs.second, left + 2 * first},
                          buffer + kRunRows * kCacheLineBytes);
      tma_store_commit();
    }
  }
}

// FP32 results that TMA cannot store. A transposed one comes with gathered rows, so a thread's two
// rows are neighbours in memory.
template <int kCount>
__device__ __forceinline__ void store_direct(const float (&sums)[kCount],
                                             const Output<float>& output, Fragment fragment) {
  if (!output.transposed || (output.alignment | output.rows) % 2 != 0) {
    return store(sums, output, fragment);
  }
  for_each_inside<kCount, 1>(
      output, fragment, output.at(fragment.batch, 0, 0), 1, output.leading,
      [&](float* to, int i) { *reinterpret_cast<float2*>(to) = {sums[i], sums[i + 2]}; });
}

// How boxes leave shared memory. Unless they leave `whole`, a buffer has their even rows first.
enum class Way : std::uint8_t { whole, by_parity, by_element };

constexpr int kHalfSectorColumns = kSectorBytes / 2 / 2;

struct BoxMaps {
  CUtensorMap full;
  CUtensorMap last;  // by_parity: a shifted row's last box, which is shorter at both ends
};

// 16-bit results.
template <class Out, int kColumns, int kBuffers>
class StagedStore {
 public:
  __device__ StagedStore(const Output<Out>& output, const BoxMaps& maps, Way way,
                         unsigned char* buffers)
      : output_(output), maps_(maps), way_(way), buffers_(buffers) {}

  __device__ void use(unsigned char* buffers) { buffers_ = buffers; }

  // Takes the warp's 16 rows of a tile. Those of the last tile must have been drained.
  __device__ __forceinline__ void take(const float (&sums)[kColumns / 2], BatchCorner corner) {
#pragma unroll
    for (int i = 0; i < kColumns / 4; ++i) packed_[i] = pack<Out>(sums[2 * i], sums[2 * i + 1]);
    aim(corner);
  }

  // L2 is slow to take half a sector, as it would at both ends of every box in a row that starts in
  // mid-sector. So such a row's boxes start eight columns later, and the results that were taken
  // move up to match. The threads store its first and last eight.
  __device__ __forceinline__ void shift_to_sectors(Fragment fragment) {
    constexpr int kLast = kColumns / 4 - 2;
    const bool shifts = starts_in_mid_sector(fragment.batch, fragment.rows.first);
    Out* to = output_.at(fragment.batch, fragment.rows.first, fragment.column(0));
#pragma unroll
    for (int half = 0; half < 2; ++half, to += 8 * output_.leading) {
      const int room =
          shifts && fragment.row(2 * half) < output_.rows ? output_.columns - fragment.left : 0;
      auto* const pairs = reinterpret_cast<std::uint32_t*>(to);
      if (room > 0) pairs[0] = packed_[half];
      if (room >= kColumns) pairs[2 * kLast] = packed_[kLast + half];
    }
#pragma unroll
    for (int i = 0; i < kLast; ++i) packed_[i] = shifts ? packed_[i + 2] : packed_[i];
  }

  __device__ __forceinline__ void store_a_box() {
    if (columns_left_ <= 0) return;
    unsigned char* buffer = free_buffer();
    fill(buffer);
    send<false>(buffer, next_, box_bit_ == 1 << (kBoxes - 1));
    box_bit_ <<= 1;
    const int further =
        box_bit_ == 1 << (kBoxes - 1) ? start_of(kBoxes - 1) - start_of(kBoxes - 2) : kBoxColumns;
    next_.column += further;
    columns_left_ -= further;
  }

  __device__ bool is_drained() const { return columns_left_ <= 0; }

  __device__ __forceinline__ void drain() {
#pragma unroll 1
    while (columns_left_ > 0) store_a_box();
  }

  // Stores factor * sums in whole boxes, with nothing left to drain. Where no multiplication hides
  // a store, this code without branches is the quicker, since each jump misses the instruction
  // cache.
  template <int kCount>
  __device__ __forceinline__ void store_now(const float (&sums)[kCount], float factor,
                                            BatchCorner corner) {
#pragma unroll
    for (int box = 0; box < ceil_div(2 * kCount, kBoxColumns); ++box) {
      const int first = start_of(box) / 2;
      std::uint32_t pairs[kPerBox];
#pragma unroll
      for (int i = 0; i < kPerBox; ++i) {
        pairs[i] = pack<Out>(factor * sums[first + 2 * i], factor * sums[first + 2 * i + 1]);
      }
      unsigned char* buffer = free_buffer();
      write_box(buffer, pairs);
      send(buffer, {corner.batch, corner.row, corner.column + 2 * first});
    }
  }

 protected:
  static constexpr int kBoxColumns = kCacheLineBytes / 2;
  static constexpr int kPerBox = kBoxColumns / 4;
  static constexpr int kBoxes = ceil_div(kColumns, kBoxColumns);

  // Where a tile ends inside a box, its last two boxes overlap.
  __device__ static constexpr int start_of(int box) {
    return std::min(box * kBoxColumns, kColumns - kBoxColumns);
  }

  template <bool kSurelyWhole = true>
  __device__ __forceinline__ void send(const unsigned char* buffer, BatchCorner at,
                                       bool is_last = false) {
    fence_async_proxy();
    __syncwarp();  // the box is complete
    if (!kSurelyWhole && __builtin_expect(way_ != Way::whole, false)) {
      if (kBoxes > 1 && way_ == Way::by_parity) return send_by_parity(buffer, at, is_last);
      store_elements(buffer, at);
    } else if (elect_one()) {
      tma_store_streaming(maps_.full, at, buffer);
      tma_store_commit();
    }
  }

  __device__ bool starts_in_mid_sector(int batch, int row) const {
    return !is_aligned(output_.at(batch, row, 0), kSectorBytes);
  }

  // The maps take every other row.
  __device__ __forceinline__ void send_by_parity(const unsigned char* buffer, BatchCorner at,
                                                 bool is_last) const {
    if (!elect_one()) return;
#pragma unroll
    for (int parity = 0; parity < 2; ++parity) {
      const bool shifted = starts_in_mid_sector(at.batch, at.row + parity);
      tma_store_streaming(shifted && is_last ? maps_.last : maps_.full,
                          {at.batch, at.row + parity, at.column + shifted * kHalfSectorColumns},
                          buffer + parity * kBoxBytes / 2);
    }
    tma_store_commit();
  }

  __device__ static int evens_first(int row) { return row % 2 * (kBoxRows / 2) + row / 2; }

  // Makes packed_ the results that wait to be stored at `corner`.
  __device__ __forceinline__ void aim(BatchCorner corner) {
    next_ = corner;
    box_bit_ = 1;
    columns_left_ = corner.row < output_.rows ? min(kColumns, output_.columns - corner.column) : 0;
  }

  __device__ __forceinline__ unsigned char* free_buffer() {
    unsigned char* buffer = buffers_ + buffer_ * kBoxBytes;
    buffer_ = buffer_ + 1 == kBuffers ? 0 : buffer_ + 1;
    tma_store_wait<kBuffers - 1>();
    __syncwarp();  // the buffer's last box has been read
    return buffer;
  }

  // The lane's address for the four registers of a box from `first` on.
  __device__ static unsigned char* square_in(unsigned char* buffer, int first, bool whole = true) {
    const int lane = threadIdx.x % 32;
    const int row = whole ? lane % 16 : evens_first(lane % 16);
    return buffer + (swizzled(row * kCacheLineBytes + lane / 16 * 16) ^ first * 8);
  }

  template <bool kSurelyWhole = true>
  __device__ __forceinline__ void write_box(unsigned char* buffer,
                                            const std::uint32_t* pairs) const {
#pragma unroll
    for (int i = 0; i < kPerBox; i += 4) {
      store_matrices(square_in(buffer, i, kSurelyWhole || way_ == Way::whole),
                     {pairs[i], pairs[i + 1], pairs[i + 2], pairs[i + 3]});
    }
  }

  __device__ __forceinline__ void fill(unsigned char* buffer) {
    // Registers cannot be indexed at run time, so each box has instructions of its own.
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      if (box_bit_ >> box & 1) write_box<false>(buffer, packed_ + start_of(box) / 4);
    }
  }

  __device__ __forceinline__ void store_elements(const unsigned char* buffer, BatchCorner at) {
    const int lane = threadIdx.x % 32;
    const int rows = min(kBoxRows, output_.rows - at.row);
    const int columns = min(kBoxColumns, output_.columns - at.column);
    Out* to = output_.at(at.batch, at.row, at.column + lane);
#pragma unroll 2
    for (int row = 0; row < rows; ++row, to += output_.leading) {
      const unsigned offset = swizzled(evens_first(row) * kCacheLineBytes + lane * sizeof(Out));
      const Out near = *reinterpret_cast<const Out*>(buffer + offset);
      const Out far = *reinterpret_cast<const Out*>(buffer + (offset ^ kCacheLineBytes / 2));
      if (lane < columns) to[0] = near;
      if (lane + 32 < columns) to[32] = far;
    }
  }

  const Output<Out>& output_;
  const BoxMaps& maps_;
  Way way_;
  unsigned char* buffers_;
  int buffer_ = 0;
  unsigned box_bit_ = 0;  // a plain index would tempt the compiler to move packed_ to memory
  BatchCorner next_{};
  int columns_left_ = 0;
  std::uint32_t packed_[kBoxes * kPerBox];
};

}  // namespace rungs::matmul::tensor_core
