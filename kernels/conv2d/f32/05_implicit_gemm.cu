// Implicit GEMM: convolution runs as a register-tiled matrix product that gathers its windows.
//
// Before: a thread computed one pixel, so every few products needed a load from shared memory.
// Change: pixels x terms times terms x filters is a matmul, and gets matmul's 8 x 8 results a
//         thread. The matrix of windows exists only one tile at a time, in shared memory.
// Watch:  most instructions are now FFMA; small images no longer leave threads idle.
#include "common/launch.cuh"
#include "conv2d/im2col.hpp"

namespace rungs::conv2d::f32 {
namespace {

constexpr int BM = 64;  // filters
constexpr int BK = 16;  // terms
constexpr int TN = 8;   // a thread's pixels; it has TM filters
constexpr int kThreads = 128;
constexpr int kVector = 4;
constexpr int kWeightPitch = BM + kVector;  // spreads the transposing stores over the banks

// Where a term lies in a window.
struct alignas(16) Reach {
  int offset;
  int down;
  int across;
};

__device__ Reach reach_of(const Im2col& layer, int index) {
  if (index >= layer.terms) return {0, INT_MIN / 2, 0};  // above every image, so it reads as zero
  const Term term = layer.term(index);
  return {term.offset, term.tap_row * layer.dilation.height,
          term.tap_column * layer.dilation.width};
}

// Reads kCount values as vectors that lie `gap` floats apart.
template <int kCount>
__device__ void read_vectors(const float* first, int gap, float (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += kVector) {
    const float4 vector = *reinterpret_cast<const float4*>(first + i / kVector * gap);
    values[i] = vector.x;
    values[i + 1] = vector.y;
    values[i + 2] = vector.z;
    values[i + 3] = vector.w;
  }
}

// A block computes BM filters for BN pixels.
template <int BN>
__global__ void __launch_bounds__(kThreads, 3) implicit_gemm(Im2col layer) {
  constexpr int kThreadsAcross = BN / TN;
  constexpr int kThreadsDown = kThreads / kThreadsAcross;
  constexpr int TM = BM / kThreadsDown;
  constexpr int kPixelLoads = BN * BK / kThreads;
  constexpr int kWeightLoads = BM * BK / kThreads;
  alignas(16) __shared__ float windows[2][BK][BN];
  alignas(16) __shared__ float weights[2][BK][kWeightPitch];
  __shared__ Reach reaches[2][BK];

  const int thread = threadIdx.x;
  const unsigned filter_tiles = ceil_div(layer.group_filters, BM);
  const int filter_in_group = blockIdx.x % filter_tiles * BM;
  const int group = blockIdx.x / filter_tiles % layer.groups;
  const int first_pixel = blockIdx.x / filter_tiles / layer.groups * BN;
  const int first_filter = group * layer.group_filters + filter_in_group;
  const int filters_left = layer.group_filters - filter_in_group;

  const Pixel pixel = layer.pixel(first_pixel + thread % BN);
  const float* corner = layer.corner(pixel, group);
  const int first_gathered = thread / BN * kPixelLoads;
  const float* filter_row = layer.weights + Index{first_filter + thread / BK} * layer.terms;

  float next_pixels[kPixelLoads];
  float next_weights[kWeightLoads];
  const auto fetch = [&](int step) {
#pragma unroll
    for (int i = 0; i < kPixelLoads; ++i) {
      const Reach reach = reaches[step % 2][first_gathered + i];
      const bool inside =
          layer.has_row(pixel.top + reach.down) && layer.has_column(pixel.left + reach.across);
      next_pixels[i] = inside ? corner[reach.offset] : 0.0F;
    }
    const int term = step * BK + thread % BK;
#pragma unroll
    for (int i = 0; i < kWeightLoads; ++i) {
      const int down = i * (kThreads / BK);
      const bool inside = term < layer.terms && thread / BK + down < filters_left;
      next_weights[i] = inside ? filter_row[Index{down} * layer.terms + term] : 0.0F;
    }
  };

  if (thread < BK) reaches[0][thread] = reach_of(layer, thread);
  __syncthreads();  // the first reaches are there to be read
  fetch(0);

  const int across = thread % kThreadsAcross * kVector;
  const int down = thread / kThreadsAcross * TM;
  float sums[TM][TN] = {};
  const int steps = ceil_div(layer.terms, BK);
  for (int step = 0; step < steps; ++step) {
    const int buffer = step % 2;
#pragma unroll
    for (int i = 0; i < kPixelLoads; ++i) {
      windows[buffer][first_gathered + i][thread % BN] = next_pixels[i];
    }
#pragma unroll
    for (int i = 0; i < kWeightLoads; ++i) {
      weights[buffer][thread % BK][thread / BK + i * (kThreads / BK)] = next_weights[i];
    }
    if (thread < BK) reaches[1 - buffer][thread] = reach_of(layer, (step + 1) * BK + thread);
    __syncthreads();  // this step's tiles are whole, and all have finished with the other buffer

    fetch(step + 1);
#pragma unroll
    for (int term = 0; term < BK; ++term) {
      float of_filter[TM];
      float of_pixel[TN];
      read_vectors(&weights[buffer][term][down], kVector, of_filter);
      read_vectors(&windows[buffer][term][across], BN / 2, of_pixel);
#pragma unroll
      for (int i = 0; i < TM * TN; ++i)
        sums[i / TN][i % TN] += of_filter[i / TN] * of_pixel[i % TN];
    }
  }

#pragma unroll
  for (int n = 0; n < TN; ++n) {
    const int index = first_pixel + across + n / kVector * (BN / 2) + n % kVector;
    if (index >= layer.pixels) continue;
    const Pixel target = layer.pixel(index);
    float* output =
        layer.output + layer.output_plane(target.sample, first_filter + down) + target.place;
#pragma unroll
    for (int m = 0; m < TM; ++m) {
      if (down + m < filters_left) output[m * layer.out.area()] = sums[m][n];
    }
  }
}

Index block_count(const Im2col& layer, int pixels_per_block) {
  return ceil_div(layer.pixels, pixels_per_block) * ceil_div(layer.group_filters, BM) *
         layer.groups;
}

template <int BN>
void launch_tiles(const Args& args, Stream stream) {
  const Im2col layer(args);
  launch_kernel(implicit_gemm<BN>, {dim3(block_count(layer, BN)), dim3(kThreads)}, stream, layer);
}

void launch(const Args& args, Stream stream) {
  const bool fills_card = block_count(Im2col(args), 128) >= 2 * current_gpu().multiprocessors;
  (fills_card ? launch_tiles<128> : launch_tiles<64>)(args, stream);
}

std::span<const Config<Args>> configs() {
  static constexpr Config<Args> kConfigs[] = {
      {"pixels128", {launch_tiles<128>, declines_long_offsets}},
      {"pixels64", {launch_tiles<64>, declines_long_offsets}}};
  return kConfigs;
}

}  // namespace

extern const Rung implicit_gemm_rung{
    .launch = launch, .declines = declines_long_offsets, .configs = configs};

}  // namespace rungs::conv2d::f32
