// What a block that multiplies strips of FP32 rows needs, whichever cores do the multiplying.
//
// The block works on 64 x 64 scores. A class of tiles lies in its shared memory, does the products,
// and says which rows and columns a thread holds: kRowLanes lanes, kLanesApart apart, share a row.
#pragma once

#include "attention/lanes.cuh"
#include "attention/scores.hpp"
#include "attention/strips.hpp"
#include "common/hints.cuh"
#include "common/launch.cuh"

namespace rungs::attention::f32 {

constexpr int kTileThreads = 128;

template <class Tiles, int kWidth = kStripRows>
using Share = float[kStripRows * Tiles::kRowLanes / kTileThreads][kWidth / Tiles::kRowLanes];

// Calls body(score, row, column) for each of the thread's.
template <class Tiles, class Body>
__device__ __forceinline__ void for_each_score(Share<Tiles>& scores, const Body& body) {
#pragma unroll
  for (int i = 0; i < std::size(scores); ++i) {
#pragma unroll
    for (int j = 0; j < std::size(scores[i]); ++j) {
      body(scores[i][j], Tiles::own_row(i), Tiles::own_column(j));
    }
  }
}

// Turns products into scores. Their rows are queries, or else keys.
template <class Tiles, bool kByQuery>
__device__ __forceinline__ void scale_and_mask(Share<Tiles>& scores, const Args& args,
                                               const Strip& queries, int first_key) {
  const auto set_each = [&](const auto& score_at) {
    const int top = afresh(kByQuery ? queries.first : first_key);
    const int left = afresh(kByQuery ? first_key : queries.first);
    for_each_score<Tiles>(scores, [&](float& score, int row, int column) {
      score = kByQuery ? score_at(score, top + row, left + column)
                       : score_at(score, left + column, top + row);
    });
  };
  for_each_score<Tiles>(scores,
                        [&](float& score, int /*row*/, int /*column*/) { score *= args.scale; });
  if (first_key + kStripRows > keys_seen(args, queries.first) ||
      (!kByQuery && queries.first + kStripRows > args.queries)) {
    set_each([&](float score, int query, int key) {
      return may_see(args, query, key) ? score : -INFINITY;
    });
  }
  if (args.mask.additive != nullptr || args.mask.allowed != nullptr) {
    set_each([&](float score, int query, int key) {
      return masked(args, score, queries.batch, queries.head, query, key);
    });
  }
}

// A strip of a tensor. What lies outside the tensor reads as zero, and is not written.
template <class T>
class StripOf {
 public:
  __device__ StripOf(const View<T>& view, const Strip& strip, int positions, int channels)
      : first_(view.row(strip.batch, strip.head, strip.first)),
        stride_(view.row_stride),
        rows_(positions - strip.first),
        channels_(channels),
        has_vectors_(has_aligned_rows(view) && channels % 4 == 0) {}

  __device__ int channels() const { return channels_; }
  __device__ bool has_vectors() const { return has_vectors_; }

  __device__ float one_at(int row, int channel) const {
    return holds(row, channel) ? *at(row, channel) : 0;
  }
  // Only if it has vectors.
  __device__ float4 four_at(int row, int channel) const {
    return holds(row, channel) ? __ldg(reinterpret_cast<const float4*>(at(row, channel)))
                               : float4{};
  }

  __device__ void prefetch(int row, int channel) const {
    if (holds(row, channel)) prefetch_to_l2(at(row, channel));
  }

  // Writes the thread's part of its i-th row, which lies in runs of four channels.
  template <class Tiles, int kCount>
  __device__ __forceinline__ void store(int i, const float (&totals)[kCount], float factor) const {
    const int row = Tiles::own_row(i);
#pragma unroll
    for (int j = 0; j < kCount; j += 4) {
      const int channel = 4 * Tiles::own_column(j / 4);
      if (has_vectors_ && holds(row, channel)) {
        *reinterpret_cast<float4*>(at(row, channel)) = {totals[j] * factor, totals[j + 1] * factor,
                                                        totals[j + 2] * factor,
                                                        totals[j + 3] * factor};
        continue;
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (holds(row, channel + k)) *at(row, channel + k) = totals[j + k] * factor;
      }
    }
  }

 private:
  __device__ bool holds(int row, int channel) const { return row < rows_ && channel < channels_; }
  __device__ T* at(int row, int channel) const { return first_ + row * stride_ + channel; }

  T* first_;
  Index stride_;
  int rows_;
  int channels_;
  bool has_vectors_;
};

using StripReader = StripOf<const float>;
using StripWriter = StripOf<float>;

}  // namespace rungs::attention::f32
