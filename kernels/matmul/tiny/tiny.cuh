// Batches of matrices far smaller than a tile, which are bound by memory.
//
// A thread has 4 x 4 results, and reads its operands straight from global memory: L1 serves what
// the threads of a matrix have in common, so there is no staging and no barrier.
#pragma once

#include "core/epilogue.cuh"
#include "core/search.hpp"

namespace rungs::matmul::tiny {

using namespace core;

constexpr int kThreads = 128;
constexpr int kSide = 4;

// Four lines by four depths. Unless it is kWhole, whatever lies outside the operand reads as zero.
template <bool kWhole, bool kKMajor, class In>
__device__ __forceinline__ void load(SumOf<In> (&values)[kSide][kSide], const In* first,
                                     Index leading, int lines_left, int depth_left) {
#pragma unroll
  for (int row = 0; row < kSide; ++row, first += leading) {
    Vector<In, kSide> stored;
    if constexpr (kWhole) stored = *reinterpret_cast<const Vector<In, kSide>*>(first);
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      const int line = kKMajor ? row : i;
      const int depth = kKMajor ? i : row;
      const bool inside = line < lines_left && depth < depth_left;
      values[line][depth] = kWhole ? SumOf<In>(stored.values[i]) : inside ? SumOf<In>(first[i]) : 0;
    }
  }
}

// A matrix's threads ask for all of it at once. The loop would wait for memory at every turn.
template <class In>
__device__ __forceinline__ void prefetch(const Operand<In>& operand, int batch, int depth,
                                         int thread, int threads) {
  const int rows = operand.k_major() ? operand.lines : depth;
  const int columns = operand.k_major() ? depth : operand.lines;
#pragma unroll 1
  for (int row = thread / 2; row < rows; row += (threads + 1) / 2) {
    const In* const first = operand.at(batch, 0, 0) + row * operand.leading();
#pragma unroll 1
    for (int i = thread % 2 * (64 / sizeof(In)); i < columns; i += kCacheLineBytes / sizeof(In)) {
      prefetch_to_l2(first + i);
    }
  }
}

template <class Type, bool kWhole, bool kLeftKMajor, bool kRightKMajor>
static __global__ void __launch_bounds__(kThreads)
    tiny(const __grid_constant__ Product<Type> product, Divisor across, Divisor matrix_threads) {
  using Sum = SumOf<typename Type::In>;
  const auto& [left, right, depth, batches, output] = product;
  const int in_block = threadIdx.x / matrix_threads;
  const Index batch = Index{blockIdx.x} * (kThreads / matrix_threads) + in_block;
  if (batch >= batches || in_block >= kThreads / matrix_threads) return;
  const int row = threadIdx.x % matrix_threads / across * kSide;
  const int column = threadIdx.x % matrix_threads % across * kSide;

  if (depth > 2 * kSide) {
    prefetch(left, batch, depth, threadIdx.x % matrix_threads, matrix_threads.value());
    prefetch(right, batch, depth, threadIdx.x % matrix_threads, matrix_threads.value());
  }
  const auto* a = left.at(batch, row, 0);
  const auto* b = right.at(batch, column, 0);
  Sum sums[kSide][kSide] = {};
#pragma unroll(kWhole ? 2 : 1)
  for (int to_go = depth; to_go > 0; to_go -= kSide) {
    Sum rows[kSide][kSide];
    Sum columns[kSide][kSide];
    load<kWhole, kLeftKMajor>(rows, a, left.leading(), left.lines - row, to_go);
    load<kWhole, kRightKMajor>(columns, b, right.leading(), right.lines - column, to_go);
    a += kSide * (kLeftKMajor ? 1 : left.depth_stride);
    b += kSide * (kRightKMajor ? 1 : right.depth_stride);
#pragma unroll
    for (int i = 0; i < kSide * kSide * kSide; ++i) {
      const int k = i / (kSide * kSide);
      sums[i / kSide % kSide][i % kSide] += rows[i / kSide % kSide][k] * columns[i % kSide][k];
    }
  }
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    finish({sums[i][0], sums[i][1], sums[i][2], sums[i][3]}, output, output.epilogue.alpha,
           Run{static_cast<int>(batch), row + i, column});
  }
}

template <class Type, bool kWhole>
static auto kernel_for(const Product<Type>& product) {
  if (product.left.k_major()) {
    return product.right.k_major() ? tiny<Type, kWhole, true, true>
                                   : tiny<Type, kWhole, true, false>;
  }
  return product.right.k_major() ? tiny<Type, kWhole, false, true>
                                 : tiny<Type, kWhole, false, false>;
}

template <class Type>
static void launch(const Arguments<Type>& args, Stream stream) {
  const Product<Type> product = product_of(args);
  if (launch_if_no_product(product, stream)) return;
  const bool whole =
      (args.m | args.n | args.k) % kSide == 0 &&
      (product.left.row_bits() | product.right.row_bits()) % (kSide * sizeof(*args.a)) == 0;
  const int across = ceil_div(args.n, kSide);
  const int threads = across * ceil_div(args.m, kSide);
  launch_kernel(whole ? kernel_for<Type, true>(product) : kernel_for<Type, false>(product),
                Grid{dim3(ceil_div(args.batch, kThreads / threads)), kThreads}, stream, product,
                Divisor(across), Divisor(threads));
}

template <class Type>
const char* declines(const Arguments<Type>& args) {
  // A longer sum would have to be added up in stretches, to keep its error down.
  constexpr int kLongestSum = 128;
  constexpr int kLargestSide = 32;
  const bool small = std::max(args.m, args.n) <= kLargestSide && args.k <= kLongestSum;
  return small && args.batch > 1 ? nullptr : "needs a batch of matrices of at most 32x32x128";
}

// In FP64, and in 16 bits where TMA can load them, the smallest tiles overtake this kernel before
// it declines.
template <class Type>
bool pays(const Arguments<Type>& args) {
  if constexpr (sizeof(typename Type::In) == sizeof(double)) {
    return std::max(args.m, args.n) <= (args.k <= 32 ? 16 : 8);
  } else if constexpr (sizeof(typename Type::In) == 2) {
    constexpr int kFewestTermsForATile = 28 * 28 * 28;  // of each matrix
    return args.m * args.n * args.k < kFewestTermsForATile || current_gpu().sm != 90 ||
           !product_of(args).has_aligned_operands();
  }
  return true;
}

// The rung kLarge, except that it leaves to this kernel whatever this kernel does better.
template <class Type, const Rung<Arguments<Type>>& kLarge>
class Before {
  using Args = Arguments<Type>;

  static Choice<Args> choose(const Args& args, std::size_t workspace_limit) {
    if (declines(args) || !pays(args)) return kLarge.choose(args, workspace_limit);
    return {[](const Choice<Args>&, const Args& all, Stream stream) { launch(all, stream); }};
  }

  static Configs<Args> configs() {
    constexpr Rung<Args> kTiny{
        .launch = launch<Type>, .declines = declines<Type>, .features = kLarge.features};
    static const auto all = joined<Args>({kLarge.configs()}, {{"tiny", kTiny}});
    return all;
  }

 public:
  static constexpr Rung<Args> rung() {
    return rung_choosing<Args, choose>(Rung<Args>{.configs = configs, .features = kLarge.features});
  }
};

}  // namespace rungs::matmul::tiny
