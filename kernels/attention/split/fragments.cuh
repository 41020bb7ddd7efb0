// What a warpgroup does with a strip's products, as tensor cores leave them in its registers.
//
// A thread has two rows. Its sums[i] is in the row half_of(i), and the column column_of(i). A quad
// of lanes has the same rows.
#pragma once

#include "attention/lanes.cuh"
#include "attention/split/packed.hpp"
#include "common/hints.cuh"
#include "common/warpgroup.cuh"
#include "core/fragment.hpp"
#include "core/split_float.cuh"
#include "core/three_products.cuh"

namespace rungs::attention::f32 {

constexpr int kQuadLanes = 4;
constexpr int kSliceDepth = 16;             // the terms that one instruction sums
constexpr int kBoxSums = kBoxChannels / 2;  // a thread's share of a strip of a box

using BoxSums = float[1][kBoxSums];

__device__ constexpr int half_of(int i) { return i / 2 % 2; }

__device__ inline unsigned fresh_thread_index() {
  return afresh<int>(threadIdx.x) % unsigned{kWarpgroupThreads};
}

__device__ inline int row_of(int half) {
  return core::natural_rows(fresh_thread_index()).first + 8 * half;
}

__device__ inline int column_of(int i) {
  return threadIdx.x % kQuadLanes * 2 + core::Fragment::across(i);
}

struct RowNotes {
  float scale;
  float extra;
};

// The notes of a box's columns, from the entry `first` on. [i] is that for the column of sums[i].
class ColumnNotes {
 public:
  ColumnNotes() = default;
  __device__ __forceinline__ ColumnNotes(const Notes& notes, int first) {
#pragma unroll
    for (int i = 0; i < kBoxSums / 2; i += 4) {
      reinterpret_cast<float4&>(values_[i]) =
          reinterpret_cast<const float4*>(&notes.entries[first + 4 * i])[threadIdx.x % kQuadLanes];
    }
  }

  __device__ float operator[](int i) const { return values_[i / 4 * 2 + i % 2]; }

 private:
  alignas(16) float values_[kBoxSums / 2];
};

__device__ inline float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// A tile in shared memory, for a sum over its channels.
template <int kRows, int kWidth>
class AlongChannels {
 public:
  // The compiler keeps every descriptor that it will meet again, and spills others to do so. So
  // each differs in the leading offset, which this layout ignores: by `turn`, and by a count of
  // uses.
  __device__ explicit AlongChannels(const Tile<kRows, kWidth>& tile, unsigned turn = 0)
      : first_(make_descriptor(shared_address(&tile), turn % 4 * 16, 8 * kBoxRowBytes,
                               Swizzle::bytes128)) {}

  __device__ Descriptor high(int slice) const {
    const int channel = slice * kSliceDepth;
    return first_ + (channel / kBoxChannels * Tile<kRows, kWidth>::kBoxBytes +
                     channel % kBoxChannels * 2 + (++uses_ << 20));
  }
  __device__ Descriptor low(int slice) const {
    return high(slice) + Tile<kRows, kWidth>::kPartBytes;
  }

 private:
  Descriptor first_;
  mutable int uses_ = 0;
};

// One box of a tile, for a sum over its rows.
template <int kRows, int kWidth>
class AlongRows {
 public:
  __device__ AlongRows(const Tile<kRows, kWidth>& tile, int box)
      : first_(mn_major_descriptor(shared_address(&tile), kBoxBytes) + box * kBoxBytes) {}

  __device__ MnMajor high(int slice) const { return {first_ + slice * kSliceDepth * kBoxRowBytes}; }
  __device__ MnMajor low(int slice) const {
    return {high(slice).descriptor + Tile<kRows, kWidth>::kPartBytes};
  }

 private:
  static constexpr int kBoxBytes = Tile<kRows, kWidth>::kBoxBytes;
  Descriptor first_;
};

template <int kColumns>
using Held = core::HeldSlices<kColumns / kSliceDepth>;

// Sums lie in a thread's registers just as the next product wants its left operand.
template <int kCount>
__device__ __forceinline__ void hold_parts(Held<2 * kCount>& held, const float (&scaled)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 2) {
    const core::Parts parts = core::split_to_halves(scaled[i], scaled[i + 1]);
    held.set(i / 2, parts.high, parts.low);
  }
}

// Writes 16 bytes of high parts, and the low ones `part_bytes` further on.
__device__ inline void store_parts(std::byte* high, int part_bytes, const core::Parts (&parts)[4]) {
  *reinterpret_cast<uint4*>(high) = {parts[0].high, parts[1].high, parts[2].high, parts[3].high};
  *reinterpret_cast<uint4*>(high + part_bytes) = {parts[0].low, parts[1].low, parts[2].low,
                                                  parts[3].low};
}

template <class Parts>
struct LastSliceFirst {
  const Parts& parts;
  int last;

  __device__ decltype(auto) high(int slice) const { return parts.high(last - slice); }
  __device__ decltype(auto) low(int slice) const { return parts.low(last - slice); }
};

// Starts the product of weights with one box of one strip of rows. The first row goes last: models
// sink their attention there, and every addition after that term would cut a bit off it.
template <int kRows, int kWidth>
__device__ __forceinline__ void start_weighted_rows(BoxSums& sums, const Held<kRows>& weights,
                                                    const Tile<kRows, kWidth>& rows, int box,
                                                    int strip = 0) {
  constexpr int kDepth = kStripRows / kSliceDepth;
  const int last = (strip + 1) * kDepth - 1;
  core::start_three_products<__half, kDepth>(
      sums, LastSliceFirst<Held<kRows>>{weights, last},
      LastSliceFirst<AlongRows<kRows, kWidth>>{{rows, box}, last});
}

// kLater products that started after these may still be running.
template <int kLater = 0, int kCount>
__device__ __forceinline__ void finish_products(float (&sums)[1][kCount]) {
  wgmma_wait<kLater>();
  pin_registers(sums[0]);
}

// One instruction, where the compiler's 64-bit arithmetic takes eight.
template <class T>
__device__ const T* stepped(const T* from, int steps, int step_bytes) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(from) : "r"(steps), "r"(step_bytes));
  return from;
}

// Applies the masks to scores in base 2. Their rows are queries, or else keys.
template <bool kByQuery, int kCount>
__device__ __forceinline__ void apply_masks(float (&scores)[kCount], const Args& args,
                                            const Strip& queries, int first_key) {
  const Mask& mask = args.mask;
  const auto query_of = [&](int half) {
    return queries.first + (kByQuery ? row_of(half) : column_of(0));
  };
  const auto key_of = [&](int half) {
    return first_key + (kByQuery ? column_of(0) : row_of(half));
  };
  // Past the end, the last row or column is read again, which is cheaper than not reading.
  const auto for_each_entry = [&](const auto* entries, auto masked) {
    const int step = (kByQuery ? mask.key_stride : mask.query_stride) * sizeof(*entries);
    const int last = kByQuery ? args.keys - 1 - key_of(0) : args.queries - 1 - query_of(0);
    const auto row = [&](int half) {
      const int query = kByQuery ? min(query_of(half), args.queries - 1) : query_of(0);
      const int key = kByQuery ? key_of(0) : min(key_of(half), args.keys - 1);
      return entries + mask.offset(queries.batch, queries.head, query, key);
    };
    const decltype(entries) rows[] = {row(0), row(1)};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      // This also halves the loads in flight, and so the registers that they hold.
      if (2 * i == kCount &&
          kCount >= (kByQuery ? args.keys - first_key : args.queries - queries.first)) {
        break;
      }
      const int column = min(core::Fragment::across(i), last);
      scores[i] = masked(scores[i], __ldg(stepped(rows[half_of(i)], column, step)));
    }
  };
  if (mask.additive) {
    for_each_entry(mask.additive,
                   [](float score, float added) { return fmaf(added, kLog2E, score); });
  } else if (mask.allowed != nullptr) {
    for_each_entry(reinterpret_cast<const unsigned char*>(mask.allowed),
                   [](float score, unsigned char allowed) { return allowed ? score : -INFINITY; });
  }
  if (first_key + (kByQuery ? 2 * kCount : kStripRows) <= keys_seen(args, queries.first)) return;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int edge = kByQuery      ? keys_seen(args, query_of(half)) - key_of(half)
                     : args.causal ? key_of(half) - query_of(half)
                                   : 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const bool is_past = core::Fragment::across(i) >= edge;
      if (half_of(i) == half && is_past == kByQuery) scores[i] = -INFINITY;
    }
  }
}

// Writes one of the thread's rows, times `factor`. Returns the largest magnitude in the quad's part
// of it, as bits.
template <int kBoxes>
__device__ __forceinline__ std::uint32_t store_row(float* row, bool inside, int channels,
                                                   const float (&totals)[kBoxes][kBoxSums],
                                                   int half, float factor) {
  std::uint32_t largest = 0;
#pragma unroll
  for (int i = 2 * half; i < kBoxes * kBoxSums; i += 4) {
    const float* const pair = &totals[i / kBoxSums][i % kBoxSums];
    const float2 result{pair[0] * factor, pair[1] * factor};
    largest = max(largest, max(core::magnitude_bits(result.x), core::magnitude_bits(result.y)));
    if (inside && core::Fragment::across(i) < channels) {
      *reinterpret_cast<float2*>(row + column_of(i)) = result;
    }
  }
#pragma unroll
  for (int i = 1; i < kQuadLanes; i *= 2) {
    largest = max(largest, __shfl_xor_sync(core::kAllLanes, largest, i));
  }
  return largest;
}

// Each warp has one byte of its strip's Doubt, and always writes it, so nothing needs clearing.
__device__ inline void report_doubt(Doubt& doubt, bool in_this_thread) {
  const bool in_warp = __any_sync(core::kAllLanes, in_this_thread);
  if (core::lane_index() == 0) {
    reinterpret_cast<unsigned char*>(&doubt)[threadIdx.x % kWarpgroupThreads / core::kLanes] =
        in_warp;
  }
}

}  // namespace rungs::attention::f32
