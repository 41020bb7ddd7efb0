// Attention's two products on CUDA cores, tiled in registers as in matmul's ladder.
//
// A thread holds 8 x 4 scores, and every other lane of a warp holds the same rows. So neighbours
// read the same 16 bytes of either factor, which shared memory serves once.
#pragma once

#include "attention/tiles.cuh"

namespace rungs::attention::f32 {

class alignas(16) RegisterTiles {
 public:
  static constexpr int kRowLanes = 16;
  static constexpr int kLanesApart = 2;
  static constexpr int kOwnRows = 8;
  static constexpr int kOwnColumns = 4;
  using Scores = float[kOwnRows][kOwnColumns];

  __device__ static int own_row(int i) {
    const unsigned thread = afresh(threadIdx.x);
    return thread / 32 * kLanesApart + thread % kLanesApart + i * kOwnRows;
  }
  __device__ static int own_column(int j) { return threadIdx.x % 32 / kLanesApart + j * kRowLanes; }

  // The block's own rows are staged afresh for each product.
  __device__ static StripReader keep(const StripReader& own, int /*place*/) { return own; }

  // products = a * bᵀ: each row of `a` with each row of `b`.
  __device__ __forceinline__ void multiply_rows(Scores& products, const StripReader& a,
                                                const StripReader& b) {
    float* const staged_a = operands_;
    float* const staged_b = operands_ + kStripRows * kFactorStride;
#pragma unroll
    for (int i = 0; i < kOwnRows * kOwnColumns; ++i) products[i / kOwnColumns][i % kOwnColumns] = 0;
    for (int first = 0; first < a.channels(); first += kDepth) {
      stage<kStripRows, kDepth, kFactorStride>(staged_a, a, 0, first);
      stage<kStripRows, kDepth, kFactorStride>(staged_b, b, 0, first);
      __syncthreads();  // both are staged before any thread reads them
#pragma unroll 2
      for (int channel = 0; channel < kDepth; channel += 4) {
        float4 right[kOwnColumns];
#pragma unroll
        for (int j = 0; j < kOwnColumns; ++j) {
          right[j] = four_at(staged_b + own_column(j) * kFactorStride + channel);
        }
#pragma unroll
        for (int i = 0; i < kOwnRows; ++i) {
          const float4 left = four_at(staged_a + own_row(i) * kFactorStride + channel);
#pragma unroll
          for (int j = 0; j < kOwnColumns; ++j) {
            products[i][j] += left.x * right[j].x;
            products[i][j] += left.y * right[j].y;
            products[i][j] += left.z * right[j].z;
            products[i][j] += left.w * right[j].w;
          }
        }
      }
      __syncthreads();  // all have read them before they are overwritten
    }
  }

  // totals += weights * rows.
  template <int kCount>
  __device__ __forceinline__ void add_weighted_rows(float (&totals)[kOwnRows][kCount],
                                                    const Scores& weights,
                                                    const StripReader& rows) {
    constexpr int kWidth = kCount * kRowLanes;
    static_assert(sizeof(float) * kDepth * kWidth <= sizeof(operands_));
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
#pragma unroll
      for (int j = 0; j < kOwnColumns; ++j) weights_[own_row(i)][own_column(j)] = weights[i][j];
    }
#pragma unroll 1
    for (int first = 0; first < kStripRows; first += kDepth) {
      stage<kDepth, kWidth, kWidth>(operands_, rows, first, 0);
      __syncthreads();  // the rows and weights are staged before any thread reads them
#pragma unroll 1
      for (int row = 0; row < kDepth; row += 4) {
        alignas(16) float four_weights[kOwnRows][4];
#pragma unroll
        for (int i = 0; i < kOwnRows; ++i) {
          reinterpret_cast<float4&>(four_weights[i]) = four_at(&weights_[own_row(i)][first + row]);
        }
#pragma unroll
        for (int step = 0; step < 4; ++step) {
#pragma unroll
          for (int j = 0; j < kCount; j += 4) {
            const float4 values =
                four_at(&operands_[(row + step) * kWidth + 4 * own_column(j / 4)]);
#pragma unroll
            for (int i = 0; i < kOwnRows; ++i) {
              totals[i][j] += four_weights[i][step] * values.x;
              totals[i][j + 1] += four_weights[i][step] * values.y;
              totals[i][j + 2] += four_weights[i][step] * values.z;
              totals[i][j + 3] += four_weights[i][step] * values.w;
            }
          }
        }
      }
      __syncthreads();  // all have read them before they are overwritten
    }
  }

 private:
  static constexpr int kDepth = 32;
  // The paddings put the rows that a warp reaches together in different banks.
  static constexpr int kFactorStride = kDepth + 4;

  __device__ static float4 four_at(const float* first) {
    return *reinterpret_cast<const float4*>(first);
  }

  // The block copies kRows x kChannels, from the given corner on, to rows kStride apart.
  template <int kRows, int kChannels, int kStride>
  __device__ static void stage(float* to, const StripReader& from, int first_row,
                               int first_channel) {
    constexpr int kRowThreads = kChannels / 4;
    constexpr int kRowStep = kTileThreads / kRowThreads;
    const int top = afresh<int>(threadIdx.x / kRowThreads);
    const int left = threadIdx.x % kRowThreads * 4;
    if (from.has_vectors()) {
#pragma unroll
      for (int i = 0; i < kRows / kRowStep; ++i) {
        const int row = top + i * kRowStep;
        *reinterpret_cast<float4*>(to + row * kStride + left) =
            from.four_at(first_row + row, first_channel + left);
      }
      return;
    }
#pragma unroll 1
    for (int row = top; row < kRows; row += kRowStep) {
      for (int i = left; i < left + 4; ++i) {
        to[row * kStride + i] = from.one_at(first_row + row, first_channel + i);
      }
    }
  }

  float operands_[2 * kStripRows * kFactorStride];
  float weights_[kStripRows][kStripRows + kRowLanes];
};

}  // namespace rungs::attention::f32
