// The `auto` rung of BF16, FP16 and TF32: tensor cores, except for the shapes that waste a tile.
#pragma once

#include "matmul/cuda_core/kernels.hpp"
#include "matmul/tensor_core/auto.cuh"
#include "matmul/tiny/tiny.cuh"

namespace rungs::matmul {

template <class Type, const Rung<Arguments<Type>>& kVectors>
class TensorAuto {
  using Args = Arguments<Type>;
  static constexpr Rung<Args> kTiled = tensor_core::make_rung<Type>();
  static constexpr Rung<Args> kTinyOrTiled = tiny::Before<Type, kTiled>::rung();

  static Choice<Args> choose(const Args& args, std::size_t workspace_limit) {
    constexpr int kFewestLinesForATile = 16;
    // Repacking a matrix would take twice as long as multiplying it by a vector.
    if (std::min(args.m, args.n) == 1 && tiny::declines(args) &&
        (std::max(args.m, args.n) < kFewestLinesForATile ||
         !core::product_of(args).has_aligned_operands())) {
      return cuda_core::choose<kVectors>(args, workspace_limit);
    }
    return kTinyOrTiled.choose(args, workspace_limit);
  }

  static core::Configs<Args> configs() {
    static const auto all =
        core::joined<Args>({kTinyOrTiled.configs()}, {{"matrix_vector", kVectors}});
    return all;
  }

 public:
  static constexpr Rung<Args> rung() {
    return core::rung_choosing<Args, choose>(
        Rung<Args>{.configs = configs, .features = kTiled.features});
  }
};

}  // namespace rungs::matmul
