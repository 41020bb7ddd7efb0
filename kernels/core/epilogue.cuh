// Turns finished sums into elements of C: scale, old C, bias, activation, and the store.
//
// A thread's sums are a tensor-core Fragment, or a Run of neighbours in one row. `apply` is the
// same for both; they differ only in how they reach memory.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common/hints.cuh"
#include "common/launch.cuh"
#include "core/fragment.hpp"
#include "core/operands.hpp"

namespace rungs::core {

struct Run {
  int batch;
  int row;
  int column;
};

// Neighbours in memory that move with one instruction.
template <class Out, int kCount>
struct alignas(kCount * sizeof(Out)) Vector {
  Out values[kCount];
};

// Two 16-bit results in one register.
template <class Out>
__device__ std::uint32_t pack(float low, float high) {
  if constexpr (kFormatOf<Out> == Format::f16) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | std::uint32_t{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | std::uint32_t{pair.y} << 16;
  }
}

template <class Out>
__device__ float2 unpack(std::uint32_t pair) {
  if constexpr (kFormatOf<Out> == Format::f16) {
    return __half22float2(__half2_raw{std::uint16_t(pair), std::uint16_t(pair >> 16)});
  } else {
    return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xFFFF0000)};
  }
}

// What is added to the sums: one matrix of C, or the bias, which is a matrix of equal rows.
template <class Out>
struct Addend {
  const Out* data;
  Index row_stride;
  Index column_stride;
  SumOf<Out> weight;
};

// Calls visit(address, i) for each of a fragment's sums that lies inside the result.
template <int kCount, int kRows = 2, class Element, class Out, class Visit>
__device__ __forceinline__ void for_each_inside(const Output<Out>& output, Fragment fragment,
                                                Element* matrix, Index row_stride,
                                                Index column_stride, Visit&& visit) {
  const int room = output.columns - fragment.column(0);
#pragma unroll
  for (int half = 0; half < 2 * kRows; half += 2) {
    if (fragment.row(half) >= output.rows) continue;
    Element* first = matrix + fragment.row(half) * row_stride + fragment.column(0) * column_stride;
#pragma unroll
    for (int i = half; i < kCount; i += 4, first += 8 * column_stride) {
      if (Fragment::across(i) < room) visit(first, i);
      if (Fragment::across(i + 1) < room) visit(first + column_stride, i + 1);
    }
  }
}

template <class Out, int kCount>
__device__ __forceinline__ void add(SumOf<Out> (&sums)[kCount], Addend<Out> addend,
                                    const Output<Out>& output, Fragment fragment) {
  using Pair = Vector<Out, 2>;
  if (addend.column_stride != 1 || addend.row_stride % 2 != 0 ||
      !is_aligned(addend.data, sizeof(Pair)) || output.columns - fragment.left < 2 * kCount) {
    for_each_inside<kCount>(output, fragment, addend.data, addend.row_stride, addend.column_stride,
                            [&](const Out* value, int i) {
                              sums[i] += addend.weight * static_cast<SumOf<Out>>(*value);
                            });
    return;
  }
  // Rows past the last read it again, so that no branch keeps the loads from starting together.
#pragma unroll
  for (int half = 0; half <= 2; half += 2) {
    const Out* first = addend.data + min(fragment.row(half), output.rows - 1) * addend.row_stride +
                       fragment.column(0);
#pragma unroll
    for (int i = half; i < kCount; i += 4) {
      const Pair pair = *reinterpret_cast<const Pair*>(first + Fragment::across(i));
      sums[i] += addend.weight * static_cast<SumOf<Out>>(pair.values[0]);
      sums[i + 1] += addend.weight * static_cast<SumOf<Out>>(pair.values[1]);
    }
  }
}

template <class Out, int kCount>
__device__ __forceinline__ void add(SumOf<Out> (&sums)[kCount], Addend<Out> addend,
                                    const Output<Out>& output, Run run) {
  const Out* first = addend.data + run.row * addend.row_stride;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const int column = min(run.column + i, output.columns - 1);
    sums[i] += addend.weight * static_cast<SumOf<Out>>(first[column * addend.column_stride]);
  }
}

template <class Out>
__device__ float gelu(float x) {
  // For FP32, x / 2 * (1 + tanh u) becomes x / (1 + 2^(-2u log2 e)), which does not cancel where x
  // is negative. A 16-bit result is as coarse as the hardware's tanh, which takes half the time.
  constexpr float kLinear = 0.7978845608028654 * (sizeof(Out) == 2 ? 1 : -2 * 1.4426950408889634);
  float u = x * (kLinear + kLinear * 0.044715F * x * x);
  if constexpr (sizeof(Out) == 2) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(u));
    return 0.5F * x * u + 0.5F * x;
  }
  asm("ex2.approx.ftz.f32 %0, %0; add.f32 %0, %0, 1.0; rcp.approx.ftz.f32 %0, %0;" : "+f"(u));
  return x * u;
}

template <class Out>
__device__ double gelu(double x) {
  return x / (1 + exp(-2 * 0.7978845608028654 * x * (1 + 0.044715 * x * x)));
}

// Calls finish(activate) with the epilogue's activation, so that each gets straight code of its
// own.
template <class Out, class Finish>
__device__ __forceinline__ void with_activation(const Epilogue<Out>& epilogue, Finish finish) {
  if (epilogue.activation == matmul::Activation::relu) {
    finish([](SumOf<Out> sum) { return sum < 0 ? 0 : sum; });
  } else if (epilogue.activation == matmul::Activation::gelu) {
    finish([](SumOf<Out> sum) { return gelu<Out>(sum); });
  } else {
    finish([](SumOf<Out> sum) { return sum; });
  }
}

template <class Sum, int kCount>
__device__ __forceinline__ void scale_sums(Sum (&sums)[kCount], Sum factor) {
  if (kCount > kSquareSums && factor == 1) return;
#pragma unroll
  for (Sum& sum : sums) sum *= factor;
}

// Leaves in `sums` what belongs in C. `factor` is the epilogue's, which callers read early.
template <class Out, int kCount, class Where>
__device__ __forceinline__ void apply(SumOf<Out> (&sums)[kCount], const Output<Out>& output,
                                      SumOf<Out> factor, Where where) {
  const Epilogue<Out>& epilogue = output.epilogue;
  scale_sums(sums, factor);
  if (__builtin_expect(epilogue.only_scales, true)) return;
  const bool by_row = output.is_transposed();
  // With beta = 0, C may hold anything, NaN included, so it is not read.
#pragma unroll 1
  for (int turn = epilogue.beta == 0; turn < (epilogue.bias ? 2 : 1); ++turn) {
    add(sums,
        turn == 0 ? Addend<Out>{output.at(where.batch, 0, 0), output.row_stride(),
                                output.column_stride(), epilogue.beta}
                  : Addend<Out>{epilogue.bias, by_row, !by_row, 1},
        output, where);
  }
  with_activation(epilogue, [&](auto activate) {
#pragma unroll
    for (auto& sum : sums) sum = activate(sum);
  });
}

// Starts a fragment's part of the old C on its way to L2, while its sums are still being formed.
template <int kColumns, class Out>
__device__ __forceinline__ void prefetch_old(const Output<Out>& output, Fragment fragment) {
  constexpr int kPerLine = kCacheLineBytes / sizeof(Out);
  if (output.epilogue.beta == 0 || output.is_transposed()) return;
#pragma unroll 1
  for (int across = lane_index() % 4 / 2 * kPerLine; across < kColumns; across += 2 * kPerLine) {
    const int row = fragment.row(lane_index() % 2 * 2);
    if (row >= output.rows || fragment.left + across >= output.columns) break;
    prefetch_to_l2(output.at(fragment.batch, row, fragment.left + across));
  }
}

// Stores FP32 or FP64 results, but not those of the squares whose bits are set in `skipped`.
template <class Out, int kCount>
__device__ __forceinline__ void store(const Out (&results)[kCount], const Output<Out>& output,
                                      Fragment fragment, unsigned skipped = 0) {
  if (!output.transposed && (output.alignment | output.columns) % 2 == 0 && skipped == 0) {
#pragma unroll
    for (int half = 0; half <= 2; half += 2) {
      Out* const first = output.at(fragment.batch, fragment.row(half), fragment.column(0));
      const int room = fragment.row(half) < output.rows ? output.columns - fragment.column(0) : 0;
#pragma unroll
      for (int i = half; i < kCount; i += 4) {
        if (Fragment::across(i) >= room) continue;
        *reinterpret_cast<Vector<Out, 2>*>(first + Fragment::across(i)) = {results[i],
                                                                           results[i + 1]};
      }
    }
    return;
  }
  for_each_inside<kCount>(output, fragment, output.at(fragment.batch, 0, 0), output.row_stride(),
                          output.column_stride(), [&](Out* to, int i) {
                            if ((skipped >> i / kSquareSums & 1) == 0) *to = results[i];
                          });
}

// Finishes and stores a run of one or four sums, which starts on a multiple of its length.
template <class Out, int kCount>
__device__ __forceinline__ void finish(SumOf<Out> (&&sums)[kCount], const Output<Out>& output,
                                       SumOf<Out> factor, Run run) {
  const int room = output.columns - run.column;
  if (run.row >= output.rows || room <= 0) return;
  apply(sums, output, factor, run);
  Vector<Out, kCount> results;
#pragma unroll
  for (int i = 0; i < kCount; ++i) results.values[i] = static_cast<Out>(sums[i]);
  Out* const to = output.at(run.batch, run.row, run.column);
  if (__builtin_expect(room >= kCount && output.alignment >= kCount && !output.is_transposed(),
                       true)) {
    *reinterpret_cast<Vector<Out, kCount>*>(to) = results;
    return;
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (i < room) to[i * output.column_stride()] = results.values[i];
  }
}

// The same for one square of a fragment. Lanes trade pairs, so that rows leave in whole sectors.
template <class Out>
__device__ __forceinline__ void finish_square(const float4 (&halves)[2], const Output<Out>& output,
                                              float factor, Fragment square) {
  const bool odd = threadIdx.x % 2;
  const int column = square.left + threadIdx.x % 2 * 8 + (threadIdx.x & 2) * 2;
  float4 quads[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const auto [x, y, z, w] = halves[half];
    const float low = __shfl_xor_sync(kAllLanes, odd ? x : z, 1);
    const float high = __shfl_xor_sync(kAllLanes, odd ? y : w, 1);
    quads[half] = odd ? float4{low, high, z, w} : float4{x, y, low, high};
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float4 quad = quads[half];
    finish({quad.x, quad.y, quad.z, quad.w}, output, factor,
           Run{square.batch, square.row(2 * half), column});
  }
}

template <class Out>
static __global__ void epilogue_alone(const __grid_constant__ Output<Out> output, Index count) {
  const Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const Index row = index / output.columns;
  finish({SumOf<Out>{}}, output, 0,
         Run{int(row / output.rows), int(row % output.rows), int(index % output.columns)});
}

// At alpha = 0 there is no product, and as in BLAS neither operand is read. Returns whether it
// has queued all that there is to do.
template <class Type>
static bool launch_if_no_product(const Product<Type>& product, Stream stream) {
  constexpr int kThreads = 256;
  if (product.output.epilogue.alpha != 0) return false;
  const Index count = Index{product.batch} * product.output.rows * product.output.columns;
  launch_kernel(epilogue_alone<typename Type::Out>, Grid{dim3(ceil_div(count, kThreads)), kThreads},
                stream, product.output, count);
  return true;
}

}  // namespace rungs::core
