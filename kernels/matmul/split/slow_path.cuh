// The slow path: a warp recomputes patches of C from the FP32 inputs, in FP64 (sm_80).
#pragma once

#include "matmul/split/strip.cuh"

namespace rungs::matmul::split {

// sums (8 x 8) += a (8 x 4) * b (4 x 8). Lane l gives line l / 4 at depth l % 4 of each operand.
__device__ inline void mma_fp64(double& left_sum, double& right_sum, double a, double b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(left_sum), "+d"(right_sum)
               : "d"(a), "d"(b));
}

// A lane's values from a patch's 16 lines of one operand, a batch of steps at a time.
class PatchReader {
 public:
  static constexpr int kSteps = 8;
  static constexpr int kBatchDepth = 4 * kSteps;
  struct Batch {
    float values[kSteps][2];
  };

  __device__ PatchReader(const Operand& operand, int first_line, int depth)
      : step_stride_(4 * operand.depth_stride), left_(depth - lane_index() % 4) {
    // Past an edge the last line is read again, for sums that are not stored.
    for (int half = 0; half < 2; ++half) {
      const int line = min(first_line + 8 * half + lane_index() / 4, operand.lines - 1);
      next_[half] = operand.at(line, lane_index() % 4);
    }
  }

  // Past the end of K it gives zeros.
  __device__ __forceinline__ Batch read() {
    Batch batch;
#pragma unroll
    for (int i = 0; i < 2 * kSteps; ++i) {
      batch.values[i / 2][i % 2] = i / 2 * 4 < left_ ? __ldg(next_[i % 2]) : 0;
      next_[i % 2] += step_stride_;
    }
    left_ -= kBatchDepth;
    return batch;
  }

 private:
  const float* next_[2];
  Index step_stride_;
  int left_;
};

__device__ __forceinline__ void recompute_patch(const Product& product, Strip patch) {
  PatchReader a_reader(product.a, patch.top, product.depth);
  PatchReader b_reader(product.b, patch.left, product.depth);
  double exact[kPatchSums] = {};
  PatchReader::Batch a{};
  PatchReader::Batch b{};
  // Each batch is multiplied while the next is on its way, so the first turn multiplies zeros.
#pragma unroll 1
  for (int turns = ceil_div(product.depth, PatchReader::kBatchDepth); turns >= 0; --turns) {
    const PatchReader::Batch next_a = a_reader.read();
    const PatchReader::Batch next_b = b_reader.read();
#pragma unroll
    for (int step = 0; step < PatchReader::kSteps; ++step) {
#pragma unroll
      for (int i = 0; i < kPatchSums; i += 2) {
        mma_fp64(exact[i], exact[i + 1], a.values[step][i / 2 % 2], b.values[step][i / 4]);
      }
    }
    a = next_a;
    b = next_b;
  }
  float sums[kPatchSums];
#pragma unroll
  for (int i = 0; i < kPatchSums; ++i) sums[i] = static_cast<float>(exact[i]);
  store_strip(product, patch, sums, 0);
}

// Recomputes and stores the patches of a strip whose bits are set. The whole warp calls it.
__device__ __forceinline__ void recompute_patches(const Product& product, Strip strip,
                                                  unsigned patches) {
  for (; patches != 0; patches &= patches - 1) {
    recompute_patch(product, strip.from_patch(__ffs(patches) - 1));
  }
}

}  // namespace rungs::matmul::split
