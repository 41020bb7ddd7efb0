// The launchers of the kernels that make up a split matmul. All need sm_90a.
#pragma once

#include "matmul/split/product.hpp"
#include "matmul/split/schedule.hpp"

namespace rungs::matmul::split {

// An operand's panels. Lines and depth are padded with zeros to whole tiles and chunks.
struct Packed {
  std::byte* panels;
  Index padded_lines;
};

// Fills both operands' panels and scales.
void launch_pack(const Product& product, Packed a, Packed b, Stream stream);

// Multiplies FP16 parts that launch_pack has just been asked for. Tiles are 128 or 256 square.
void launch_packed(const Product& product, Packed a, Packed b, const Schedule& schedule,
                   float* partials, Stream stream);

// Multiplies TF32 parts that it splits as the operands arrive. Tiles are 16, 32, 64 or 128 wide.
constexpr int kStreamedChunk = 32;
void launch_streamed(const Product& product, const Schedule& schedule, float* partials,
                     Stream stream);

// Completes the schedule's shared tiles, after either of the two above.
void launch_finish(const Product& product, const Schedule& schedule, const float* partials,
                   Stream stream);

}  // namespace rungs::matmul::split
