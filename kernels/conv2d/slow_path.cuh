// The split rung's slow path: a warp recomputes outputs from the FP32 inputs, in FP64.
//
// A sum that an Inf or a NaN enters is settled by such terms alone, so those are tried first.
#pragma once

#include "common/mma_fp64.cuh"
#include "conv2d/result.cuh"
#include "core/reduce.cuh"

namespace rungs::conv2d::f32 {

// Bit i stands for K tile i, and for every 32nd after it.
using KTileBits = unsigned;
constexpr KTileBits kAllKTiles = ~0U;
constexpr int kRuns = kKTile / 8;

__device__ inline KTileBits k_tile_bit(unsigned term) { return 1U << term / kKTile % 32; }

// A job's share of each sum.
struct Terms {
  int first;
  int end;
};

// Some of a warp's squares in one job. The slow path has no registers to spare, so it works out
// everything else about them each time.
struct Squares {
  const core::Schedule& schedule;
  void* slots;
  int job_index;
  int first;

  __device__ core::Job job() const {
    return schedule.job_without_stream_k<true>(afresh(job_index));
  }
  __device__ static int top() {
    return afresh<int>(threadIdx.x) / core::kLanes * core::kSquareSide;
  }
  __device__ core::Fragment fragment() const {
    return core::Fragment::at(job(), top()).from_square(first);
  }
  __device__ Terms terms() const {
    const core::Job own = job();
    return {own.first_k_tile * kKTile, (own.first_k_tile + own.k_tiles) * kKTile};
  }
  // Where store_part left the thread's first sums.
  __device__ float4* part() const {
    const core::Tile tile = schedule.order.tile;
    return static_cast<float4*>(slots) + Index{job().slot} * (tile.area() / 4) +
           core::InFragments::offset(tile, {top(), first * core::kSquareSide}, 0);
  }
};

// A thread's ith term in a K tile. Any order gives the same sum, and in this one weights come in
// fours.
__device__ inline int own_term(int i) { return i / 4 * 16 + core::lane_index() % 4 * 4 + i % 4; }

// A thread's pixels in one half of a K tile, whose taps are the lanes' `own`.
__device__ __forceinline__ void gather_half(float (&pixels)[kGathered], const Windows& windows,
                                            Tap own, int half) {
  const auto tap_at = [&](int i) {
    return Tap{__shfl_sync(core::kAllLanes, own.offset, own_term(i)),
               __shfl_sync(core::kAllLanes, own.row_and_column, own_term(i))};
  };
#pragma unroll
  for (int run = half * kRuns / 2; run < (half + 1) * kRuns / 2; ++run) {
    windows.gather({{tap_at(2 * run), tap_at(2 * run + 1)}}, run, pixels);
  }
}

// Where a warp's windows may hold an Inf or a NaN.
__device__ __forceinline__ KTileBits not_finite_pixels(const Im2col& layer, const Windows& windows,
                                                       Terms terms) {
  constexpr int kAtOnce = 2;
  constexpr int kMany = 6;
  KTileBits found = 0;
#pragma unroll 1
  for (int first = terms.first; first < terms.end; first += kAtOnce * kKTile) {
    float pixels[kAtOnce][kGathered];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const Tap own = tap_of(layer, first + i * kKTile + core::lane_index());
      gather_half(pixels[i], windows, own, 0);
      gather_half(pixels[i], windows, own, 1);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      float zero = 0;
#pragma unroll
      for (const float pixel : pixels[i]) zero = fmaf(pixel, 0, zero);
      if (__any_sync(core::kAllLanes, isnan(zero))) found |= k_tile_bit(first + i * kKTile);
    }
    if (__popc(found) >= kMany) return kAllKTiles;
  }
  return found;
}

// The same for kSquares of filters, from column `left` on.
template <int kSquares>
__device__ __forceinline__ KTileBits not_finite_weights(const Result& result, int left,
                                                        Terms terms) {
  KTileBits found = 0;
#pragma unroll 1
  for (int first = terms.first + core::lane_index() * kKTile; first < terms.end;
       first += core::kLanes * kKTile) {
    const auto* const squares =
        reinterpret_cast<const std::uint32_t*>(result.not_finite_at(first / kKTile, left));
#pragma unroll
    for (int i = 0; i < kSquares; ++i) {
      if (__ldcg(squares + i) != 0) found |= k_tile_bit(first);
    }
  }
  return __reduce_or_sync(core::kAllLanes, found);
}

// Adds some `k_tiles` to the sums of a warp's 16 `windows` with the first kCount * 2 of `filters`.
// Only those whose bits are set in `lost` need be right.
template <int kCount>
__device__ __forceinline__ void add_in_fp64(double (&sums)[kCount], const Im2col& layer,
                                            Windows windows, Filters filters, unsigned lost,
                                            Terms terms, KTileBits k_tiles) {
  using namespace core;
  const unsigned wanted = squares_with<kCount>(lost);
  const bool in_fours = layer.terms % 4 == 0 && is_aligned(layer.weights, sizeof(float4));
  windows.hold_corners();
  float pixels[kGathered] = {};
  float4 weights[kCount / 4] = {};
  // A bit for each eight filters of which the thread has one to load.
  int own_eights = 0;
#pragma unroll
  for (int j = 0; j < kCount / 4; ++j) {
    if (j * 8 + lane_index() / 4 < filters.count) own_eights |= (wanted >> j / 2 & 1) << j;
  }
  const float* const own_filter =
      layer.weights + Index{filters.first + lane_index() / 4} * layer.terms + own_term(0);
  // Multiplies the half of a K tile that has been loaded, and loads the one that starts at `next`.
  const auto step = [&](int half, int next, bool multiplies) {
    if (multiplies) {
#pragma unroll
      for (int run = 0; run < kRuns / 2; ++run) {
        const float* const four = pixels + half * kGathered / 2 + 4 * run;
        const double a[] = {four[0], four[1], four[2], four[3]};
#pragma unroll
        for (int j = 0; j < kCount / 4; ++j) {
          const auto [x, y, z, w] = weights[j];
          mma_fp64(sums + 4 * j, a, run == 0 ? x : z, run == 0 ? y : w);
        }
      }
    }
    const float* source = own_filter + next;
    const int room = next < terms.end ? layer.terms - next - own_term(0) : 0;
    const int eights = afresh(own_eights);
    const auto load_all = [&](auto load) {
#pragma unroll
      for (int j = 0; j < kCount / 4; ++j, source += Index{8} * layer.terms) {
        source = afresh(source);  // one addition for each address, and none of them kept
        weights[j] = load(eights >> j & 1 ? room : 0);
      }
    };
    if (in_fours) {
      load_all([&](int left) {
        return left > 0 ? __ldg(reinterpret_cast<const float4*>(source)) : float4{};
      });
    } else {
      load_all([&](int left) {
        const auto at = [&](int i) { return i < left ? __ldg(source + i) : 0; };
        return float4{at(0), at(1), at(2), at(3)};
      });
    }
  };
  // Pixels set out a whole K tile ahead. Weights, which the block's warps share in L1, half of one.
#pragma unroll 1
  for (int first = terms.first, last = terms.end, turn = 0;;
       last = first, first += kKTile, ++turn) {
#pragma unroll 1
    while (first < terms.end && (k_tiles & k_tile_bit(first)) == 0) first += kKTile;
    const Tap own = tap_of(layer, first + lane_index());
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      step(half, half == 0 ? last + kKTile / 2 : first, turn > 0);
      if (first < terms.end) gather_half(pixels, windows, own, half);
    }
    if (first >= terms.end) return;
    // A NaN stays one, so an image that is full of them is soon done with.
    if (turn % 8 != 1) continue;
    bool settled = true;
#pragma unroll
    for (int i = 0; i < kCount; ++i) settled &= isnan(sums[i]) || (lost >> i & 1) == 0;
    if (__all_sync(kAllLanes, settled)) return;
  }
}

// Recomputes and stores the `lost` sums of kSquares, if need be with all their terms.
template <int kSquares>
__device__ __forceinline__ void redo(const Result& result, Squares squares, unsigned lost,
                                     KTileBits pixels) {
  using namespace core;
  constexpr int kCount = kSquares * kSquareSums;
  const int left = squares.fragment().left;
  if (result.filters(left).count <= 0) return;
  KTileBits k_tiles = pixels | not_finite_weights<kSquares>(result, left, squares.terms());
#pragma unroll 1
  for (; __any_sync(kAllLanes, lost != 0); k_tiles = kAllKTiles) {
    double sums[kCount] = {};
    const Fragment fragment = squares.fragment();
    add_in_fp64(sums, result.layer, result.windows(fragment), result.filters(fragment.left), lost,
                squares.terms(), k_tiles);
    float results[kCount];
    unsigned settled = k_tiles == kAllKTiles ? lost : 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      results[i] = static_cast<float>(sums[i]);
      if (!isfinite(sums[i])) settled |= lost & 1U << i;
    }
    lost &= ~settled;
    if (squares.job().whole()) {
      result.store(results, squares.fragment(), settled);
      continue;
    }
    float4* const part = squares.part();
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      float4& half = part[i / kSquareSums * kSquareVectors + i / 2 % 2 * kLanes];
      if (settled >> i & 1) reinterpret_cast<float*>(&half)[i / 4 % 2 * 2 + i % 2] = results[i];
    }
  }
}

// Of a whole warp's totals.
template <int kCount>
__device__ __forceinline__ bool surely_finite(const float (&totals)[kCount]) {
  float probes[2] = {};
#pragma unroll
  for (int i = 0; i < kCount; ++i) probes[i % 2] += totals[i];
  return __builtin_expect(__all_sync(core::kAllLanes, isfinite(probes[0] + probes[1])), true);
}

// Whether four lanes that share their rows all have their bits set.
__device__ inline bool has_whole_quad(unsigned lanes) {
  return (lanes & lanes >> 1 & lanes >> 2 & lanes >> 3 & 0x11111111) != 0;
}

// Replaces a warp's stored totals that are not finite, up to four squares at a time.
template <int kCount>
__device__ __forceinline__ void mend(const float (&totals)[kCount], const Result& result,
                                     Squares squares) {
  using namespace core;
  constexpr int kSquares = std::min(kCount / kSquareSums, 4);
  constexpr int kAtOnce = kSquares * kSquareSums;
  SumBits lost = 0;
  bool row_lost[] = {true, true};  // as it is if one of its pixels is not finite
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    lost |= SumBits{!isfinite(totals[i])} << i;
    row_lost[i / 2 % 2] &= !isfinite(totals[i]);
  }
  const bool scan = has_whole_quad(__ballot_sync(kAllLanes, row_lost[0])) ||
                    has_whole_quad(__ballot_sync(kAllLanes, row_lost[1]));
  const KTileBits pixels =
      scan ? not_finite_pixels(result.layer, result.windows(squares.fragment()), squares.terms())
           : 0;
#pragma unroll 1
  for (; __any_sync(kAllLanes, lost != 0); lost >>= kAtOnce, squares.first += kSquares) {
    redo<kSquares>(result, squares, lost % (SumBits{1} << kAtOnce), pixels);
    if (kAtOnce == kCount) return;
  }
}

}  // namespace rungs::conv2d::f32
