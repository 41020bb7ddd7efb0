// The arguments as the kernels see them: a left and a right operand, and where the sums go.
#pragma once

#include <bit>
#include <type_traits>

#include "matmul/engine/plan.hpp"
#include "rungs/matmul.hpp"

namespace rungs::matmul::engine {

template <class In>
struct Operand {
  const In* data;
  Index leading;
  int extent;    // the result's rows for the left operand, and its columns for the right
  bool k_major;  // a stored row runs along K

  // The largest power of two, up to a line, that divides the address of every stored row.
  int row_alignment() const {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(data) | leading * sizeof(In);
    return 1 << std::countr_zero(bits | kLineBytes);
  }

  bool needs_copy(bool must_be_k_major) const {
    return row_alignment() < 16 || (must_be_k_major && !k_major);
  }

  Side side(bool must_be_k_major) const {
    if (needs_copy(must_be_k_major)) return {k_major || must_be_k_major, 0};
    const bool fits_a_line = static_cast<Index>(leading * sizeof(In)) == row_alignment();
    return {k_major, fits_a_line ? 0 : 1 - static_cast<double>(row_alignment()) / kLineBytes};
  }
};

template <class Out>
struct Output {
  Out* data;
  Index leading;
  int rows;
  int columns;
  int group;        // every stored row is a whole number of aligned groups of 1, 2, 4 or 8 elements
  bool transposed;  // it is stored as columns x rows, which only FP32 results ever are
  float alpha;
  float beta;
  const float* scale_left;
  const float* scale_right;

  RUNGS_HOST_DEVICE Index column_stride() const {
    return std::is_same_v<Out, float> && transposed ? leading : 1;
  }

  RUNGS_HOST_DEVICE Out* at(int row, int column) const {
    if (std::is_same_v<Out, float> && transposed) return data + column * leading + row;
    return data + row * leading + column;
  }

  // What each sum is multiplied by. The scales are in device memory.
  RUNGS_HOST_DEVICE float factor() const {
    return alpha * (scale_left ? *scale_left : 1.0f) * (scale_right ? *scale_right : 1.0f);
  }
};

template <class Type>
struct Product {
  Operand<typename Type::In> left;
  Operand<typename Type::In> right;
  int depth;
  Output<typename Type::Out> output;

  // wgmma can transpose only 16-bit elements.
  static constexpr bool kRightMustBeKMajor = sizeof(typename Type::In) != 2;

  Shape shape() const {
    return {left.extent,
            right.extent,
            depth,
            sizeof(*left.data),
            sizeof(*output.data),
            left.side(false),
            right.side(kRightMustBeKMajor)};
  }
};

template <class Type>
Product<Type> as_given(const Arguments<Type>& args) {
  constexpr bool kScaled = std::is_same_v<Type, E4m3>;
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(args.c) / sizeof(*args.c);
  const int group = 1 << std::countr_zero(first | args.ldc | args.n | 8);
  return {{args.a, args.lda, args.m, !args.transpose_a},
          {args.b, args.ldb, args.n, args.transpose_b},
          args.k,
          {args.c, args.ldc, args.m, args.n, group, false, args.alpha, args.beta,
           kScaled ? args.scale_a : nullptr, kScaled ? args.scale_b : nullptr}};
}

// wgmma reads TF32 from shared memory only along K, but takes its left operand from registers too,
// in any layout. So a B that is not K-major goes on the left, and the kernel computes C's
// transpose. If A is not K-major either, the smaller of the two goes on the right, to be repacked.
template <class Type>
Product<Type> for_wgmma(const Arguments<Type>& args) {
  Product<Type> product = as_given(args);
  if (std::is_same_v<Type, Tf32> && !product.right.k_major &&
      (product.left.k_major || args.m < args.n)) {
    std::swap(product.left, product.right);
    std::swap(product.output.rows, product.output.columns);
    product.output.transposed = true;
  }
  return product;
}

}  // namespace rungs::matmul::engine
