// The kernel for cards without Hopper's instructions: WMMA on one tile size, with the next stage
// waiting in registers. It shares the schedule and the merge with the Hopper kernel.
#pragma once

#include <mma.h>

#include "matmul/engine/chunk.cuh"
#include "matmul/engine/merge_workspace.cuh"

namespace rungs::matmul::engine {

namespace wmma = nvcuda::wmma;

constexpr int kPortableThreads = 256;
constexpr int kPortableSide = kPortableTile.rows;
static_assert(kPortableTile.columns == kPortableSide);

// WMMA has a name of its own for TF32, which cards before sm_80 do not declare.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
template <class Held>
using FragmentElement = Held;
#else
template <class Held>
using FragmentElement =
    std::conditional_t<std::is_same_v<Held, float>, wmma::precision::tf32, Held>;
#endif

// One operand's part of a stage. WMMA has no E4M3, but FP16 holds each such value exactly.
template <class In, bool kKMajor>
class Panel {
 public:
  using Held = std::conditional_t<sizeof(In) == 1, __half, In>;
  static constexpr int kDepth = kLineBytes / sizeof(In);
  static constexpr int kWidth = kKMajor ? kDepth : kPortableSide;
  static constexpr int kPitch = kWidth + kChunkBytes / sizeof(Held);  // padded against conflicts
  static constexpr int kElements = (kKMajor ? kPortableSide : kDepth) * kPitch;

  __device__ __forceinline__ void fetch(const Operand<In>& operand, int depth, int origin,
                                        int step) {
    const int rows = kKMajor ? operand.extent : depth;
    const int columns = kKMajor ? depth : operand.extent;
    const Index column = Index{kKMajor ? step * kDepth : origin} + own_column();
#pragma unroll
    for (int i = 0; i < kChunks; ++i) {
      const Index row = Index{kKMajor ? origin : step * kDepth} + own_row(i);
      const int count = row < rows ? columns - column : 0;
      const In* first = operand.data + row * operand.leading + column;
      chunks_[i] = count >= kChunk && is_aligned(first, kChunkBytes)
                       ? *reinterpret_cast<const uint4*>(first)
                       : gather_chunk(reinterpret_cast<const WordOf<In>*>(first), 1, count);
    }
  }

  __device__ __forceinline__ void store(Held* panel) const {
#pragma unroll
    for (int i = 0; i < kChunks; ++i) {
      auto* to = reinterpret_cast<uint4*>(panel + own_row(i) * kPitch + own_column());
      const uint4 chunk = chunks_[i];
      if constexpr (sizeof(In) == 1) {
        to[0] = {widen(chunk.x), widen(chunk.x >> 16), widen(chunk.y), widen(chunk.y >> 16)};
        to[1] = {widen(chunk.z), widen(chunk.z >> 16), widen(chunk.w), widen(chunk.w >> 16)};
      } else if constexpr (sizeof(In) == 4) {
        *to = {to_tf32(chunk.x), to_tf32(chunk.y), to_tf32(chunk.z), to_tf32(chunk.w)};
      } else {
        *to = chunk;
      }
    }
  }

  static __device__ int offset(int position, int k) {
    return kKMajor ? position * kPitch + k : k * kPitch + position;
  }

 private:
  static constexpr int kChunk = kChunkBytes / sizeof(In);
  static constexpr int kLanes = kWidth / kChunk;
  static constexpr int kChunks = kPortableSide * kDepth / kChunk / kPortableThreads;

  static __device__ int own_row(int i) { return (threadIdx.x + i * kPortableThreads) / kLanes; }
  static __device__ int own_column() { return threadIdx.x % kLanes * kChunk; }

  static __device__ unsigned widen(__nv_fp8x2_storage_t pair) {
    const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(pair, __NV_E4M3);
    return halves.x | unsigned{halves.y} << 16;
  }
  static __device__ unsigned to_tf32(unsigned bits) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    return bits;
  }

  uint4 chunks_[kChunks];
};

// Eight warps, two down and four across, each with four by two fragments of 16 x 16 sums.
template <class Type, bool kLeftKMajor, bool kRightKMajor>
static __global__ void __launch_bounds__(kPortableThreads)
    auto_portable(Product<Type> product, Schedule schedule, float4* parts) {
  using Left = Panel<typename Type::In, kLeftKMajor>;
  using Right = Panel<typename Type::In, kRightKMajor>;
  using Held = typename Left::Held;
  using Multiplied = FragmentElement<Held>;
  using LeftOrder = std::conditional_t<kLeftKMajor, wmma::row_major, wmma::col_major>;
  using RightOrder = std::conditional_t<kRightKMajor, wmma::col_major, wmma::row_major>;
  constexpr int kSlice = 32 / sizeof(Held);
  Held* left_panel = dynamic_shared<Held>();
  Held* right_panel = left_panel + Left::kElements;
  const int warp = threadIdx.x / 32;
  const Corner own{warp / 4 * 64, warp % 4 * 32};
  const Job job = schedule.job(blockIdx.x);

  wmma::fragment<wmma::accumulator, 16, 16, kSlice, float> sums[8];
#pragma unroll
  for (auto& fragment : sums) wmma::fill_fragment(fragment, 0.0f);
  Left left;
  Right right;
#pragma unroll 1
  for (int step = 0;; ++step) {
    if (step < job.steps) {
      left.fetch(product.left, product.depth, job.corner.row, job.first_step + step);
      right.fetch(product.right, product.depth, job.corner.column, job.first_step + step);
    }
#pragma unroll 2
    for (int k = 0; step > 0 && k < Left::kDepth; k += kSlice) {
      wmma::fragment<wmma::matrix_a, 16, 16, kSlice, Multiplied, LeftOrder> a;
      wmma::fragment<wmma::matrix_b, 16, 16, kSlice, Multiplied, RightOrder> b[2];
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        wmma::load_matrix_sync(b[j], right_panel + Right::offset(own.column + 16 * j, k),
                               Right::kPitch);
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (i % 2 == 0) {
          wmma::load_matrix_sync(a, left_panel + Left::offset(own.row + 8 * i, k), Left::kPitch);
        }
        wmma::mma_sync(sums[i], a, b[i % 2], sums[i]);
      }
    }
    __syncthreads();  // all have read this stage before it is overwritten
    if (step == job.steps) break;
    left.store(left_panel);
    right.store(right_panel);
    __syncthreads();  // the stage is complete
  }

  const int part = schedule.part_of(blockIdx.x);
  const float factor = product.output.factor();
  const RowPair own_rows = natural_rows(threadIdx.x % 32);
  float* patch = dynamic_shared<float>() + warp * 16 * 16;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const Corner corner{own.row + i / 2 * 16, own.column + i % 2 * 16};
    // A fragment's layout is secret, so it becomes a square by way of shared memory.
    wmma::store_matrix_sync(patch, sums[i], 16, wmma::mem_row_major);
    __syncwarp();  // the patch is complete
    const float* pair = patch + own_rows.first * 16 + threadIdx.x % 4 * 2;
    const float square[] = {pair[0], pair[1], pair[128], pair[129],
                            pair[8], pair[9], pair[136], pair[137]};
    __syncwarp();  // all have read it before it is overwritten
    const RowPair rows = own_rows + (job.corner.row + corner.row);
    const int column = job.corner.column + corner.column;
    if (part >= 0) {
      store_part(square, parts + square_offset(schedule.area, part, corner), product.output, rows,
                 column);
    } else {
      Finisher(product.output, factor, rows)
          .finish(column, {half_square(square, 0, 0), half_square(square, 0, 1)});
    }
  }
}

template <class Type>
struct Portable {
  static std::size_t workspace_bytes(const Arguments<Type>& args, const Plan& plan) {
    return parts_bytes(schedule_of(args, plan));
  }

  static void launch(const Arguments<Type>& args, const Plan& plan, Stream stream) {
    if (!args.transpose_a && args.transpose_b) return launch_layout<true, true>(args, plan, stream);
    if constexpr (!std::is_same_v<Type, E4m3>) {
      if (!args.transpose_a) return launch_layout<true, false>(args, plan, stream);
      if (args.transpose_b) return launch_layout<false, true>(args, plan, stream);
      launch_layout<false, false>(args, plan, stream);
    }
  }

 private:
  static Schedule schedule_of(const Arguments<Type>& args, const Plan& plan) {
    return make_schedule(as_given(args).shape(), plan, current_gpu().multiprocessors);
  }

  template <bool kLeftKMajor, bool kRightKMajor>
  static void launch_layout(const Arguments<Type>& args, const Plan& plan, Stream stream) {
    using Left = Panel<typename Type::In, kLeftKMajor>;
    using Right = Panel<typename Type::In, kRightKMajor>;
    const Product<Type> product = as_given(args);
    const Schedule schedule = schedule_of(args, plan);
    auto* parts = static_cast<float4*>(args.workspace);
    const Grid grid{dim3(schedule.jobs), dim3(kPortableThreads),
                    (Left::kElements + Right::kElements) * sizeof(typename Left::Held)};
    launch_kernel(auto_portable<Type, kLeftKMajor, kRightKMajor>, grid, stream, product, schedule,
                  parts);
    launch_merge<false>(parts, schedule, product.output, false, stream);
  }
};

}  // namespace rungs::matmul::engine
