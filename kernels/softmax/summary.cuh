// All that softmax needs to know of some logits: their maximum, and the sum of exp(logit -
// maximum). Summaries of parts merge into that of the whole (Milakov and Gimelshein, arXiv
// 1805.02867).
#pragma once

#include <cfloat>

#include "softmax/fast_exp.cuh"
#include "softmax/team.cuh"

namespace rungs::softmax {

struct alignas(8) Summary {
  float maximum;
  float sum;

  // The maximum starts finite, or a part that is all masked would compute -inf - -inf = NaN.
  __device__ static Summary empty() { return {-FLT_MAX, 0}; }

  __device__ float sum_relative_to(float larger) const { return sum * fast_exp(maximum - larger); }

  __device__ void raise_maximum(float candidate) {
    const float larger = fmaxf(maximum, candidate);
    *this = {larger, sum_relative_to(larger)};
  }

  // Rescaling only at a new maximum saves an exp for nearly every logit.
  __device__ void add(float logit) {
    if (logit > maximum) raise_maximum(logit);
    sum += fast_exp(logit - maximum);
  }
};

static __device__ inline Summary merge_team(const Summary& mine) {
  const float maximum = reduce_team<Maximum>(mine.maximum);
  return {maximum, reduce_team<Sum>(mine.sum_relative_to(maximum))};
}

__device__ inline Summary merge_warp(const Summary& mine) {
  const float maximum = reduce_lanes<Maximum>(mine.maximum);
  return {maximum, reduce_lanes<Sum>(mine.sum_relative_to(maximum))};
}

// Turns a logit into its probability, given the summary of its whole row.
class Normalizer {
 public:
  __device__ explicit Normalizer(const Summary& row) : maximum_(row.maximum), scale_(1 / row.sum) {}
  __device__ float operator()(float logit) const { return fast_exp(logit - maximum_) * scale_; }

 private:
  float maximum_;
  float scale_;
};

}  // namespace rungs::softmax
