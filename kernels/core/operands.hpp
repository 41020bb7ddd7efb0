// A batch of products as the kernels see it: two operands that look alike, and where the sums go.
#pragma once

#include <bit>
#include <type_traits>
#include <utility>

#include "common/arithmetic.hpp"
#include "common/element.hpp"
#include "rungs/matmul.hpp"

namespace rungs::core {

constexpr int kCacheLineBytes = 128;
constexpr int kSectorBytes = 32;
// The K tile of kernels that stage FP32 operands as they are.
constexpr int kRawKTile = kCacheLineBytes / sizeof(float);

// A line is a row of A or a column of B: the values that enter one sum.
template <class In>
struct Operand {
  const In* data;
  Index line_stride;  // this or the next is 1
  Index depth_stride;
  Index batch_stride;  // 0 if all the products share one matrix
  int lines;
  bool has_aligned_rows = false;  // every stored row starts on a 16-byte boundary

  // Whether a stored row runs along K.
  RUNGS_HOST_DEVICE constexpr bool k_major() const { return depth_stride == 1; }
  RUNGS_HOST_DEVICE constexpr Index leading() const {
    return k_major() ? line_stride : depth_stride;
  }
  RUNGS_HOST_DEVICE constexpr int matrices(int batch) const {
    return batch_stride == 0 ? 1 : batch;
  }

  RUNGS_HOST_DEVICE const In* at(int batch, Index line, Index depth) const {
    return data + batch * batch_stride + line * line_stride + depth * depth_stride;
  }

  // Every stored row starts on a multiple of any power of two that divides this.
  std::uintptr_t row_bits() const {
    return reinterpret_cast<std::uintptr_t>(data) | (leading() | batch_stride) * sizeof(In);
  }
  int row_alignment() const { return 1 << std::countr_zero(row_bits() | kCacheLineBytes); }
};

template <class In>
Operand<In> operand_of(const In* data, Index leading, Index batch_stride, int lines, int depth,
                       bool k_major) {
  k_major = k_major || (lines == 1 && leading == 1);
  // A lone stored row may come with any stride, so it is given one that every kernel can take.
  if ((k_major ? lines : depth) == 1) leading = round_up(k_major ? depth : lines, kCacheLineBytes);
  Operand<In> operand{data, k_major ? leading : 1, k_major ? 1 : leading, batch_stride, lines};
  operand.has_aligned_rows = operand.row_bits() % 16 == 0;
  return operand;
}

// C = activation(factor * sums + beta * C + bias). It runs once, on finished sums.
template <class Out>
struct Epilogue {
  using Sum = SumOf<Out>;

  Sum alpha = 1;
  bool only_scales = true;  // there is no beta, bias or activation
  matmul::Activation activation = matmul::Activation::none;
  Sum beta = 0;
  const float* scales[2] = {};  // in device memory
  const Out* bias = nullptr;

  RUNGS_HOST_DEVICE Sum factor() const {
    return alpha * (scales[0] ? *scales[0] : 1.0F) * (scales[1] ? *scales[1] : 1.0F);
  }
};

template <class Out>
struct Output {
  Out* data;
  Index leading;
  Index batch_stride;
  int rows;
  int columns;
  int alignment;            // of every stored row: 1, 2, 4 or 8 elements
  bool transposed = false;  // it is stored as columns x rows, which only FP32 results ever are
  Epilogue<Out> epilogue{};

  RUNGS_HOST_DEVICE bool is_transposed() const { return std::is_same_v<Out, float> && transposed; }
  RUNGS_HOST_DEVICE Index row_stride() const { return is_transposed() ? 1 : leading; }
  RUNGS_HOST_DEVICE Index column_stride() const { return is_transposed() ? leading : 1; }

  RUNGS_HOST_DEVICE Out* at(int batch, int row, int column) const {
    return data + batch * batch_stride + row * row_stride() + column * column_stride();
  }

  // For a kernel that is never given a transposed result, so that its strides are constants.
  RUNGS_HOST_DEVICE Output by_rows() const {
    return {data, leading, batch_stride, rows, columns, alignment, false, epilogue};
  }
};

template <class Type>
struct Product {
  Operand<typename Type::In> left;
  Operand<typename Type::In> right;
  int depth;
  int batch;
  Output<typename Type::Out> output;

  bool has_aligned_operands() const { return left.has_aligned_rows && right.has_aligned_rows; }

  // The same sums, as C's transpose.
  Product swapped() const {
    Product other{right, left, depth, batch, output};
    std::swap(other.output.rows, other.output.columns);
    other.output.transposed = !output.transposed;
    return other;
  }
  // With at least as many rows as columns.
  Product upright() const { return left.lines >= right.lines ? *this : swapped(); }
};

template <class Type>
Product<Type> product_of(const matmul::Arguments<Type>& args) {
  constexpr bool kScaled = std::is_same_v<Type, matmul::E4m3>;
  const auto step = [&](Index stride) { return args.batch == 1 ? 0 : stride; };
  const Index ldc = args.m == 1 ? round_up(args.n, 8) : args.ldc;
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(args.c) / sizeof(*args.c);
  const bool only_scales = args.beta == 0 && (features_of(args) & (kBias | kActivation)) == 0;
  return {operand_of(args.a, args.lda, step(args.stride_a), args.m, args.k, !args.transpose_a),
          operand_of(args.b, args.ldb, step(args.stride_b), args.n, args.k, args.transpose_b),
          args.k, args.batch,
          Output<typename Type::Out>{
              .data = args.c,
              .leading = ldc,
              .batch_stride = step(args.stride_c),
              .rows = args.m,
              .columns = args.n,
              .alignment = 1 << std::countr_zero(first | ldc | step(args.stride_c) | 8),
              .epilogue = {args.alpha,
                           only_scales,
                           args.activation,
                           args.beta,
                           {kScaled ? args.scale_a : nullptr, kScaled ? args.scale_b : nullptr},
                           args.bias}}};
}

}  // namespace rungs::core
