// Operands as tensor cores read them: tiles of FP16 parts, each with notes on its scales.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "attention/strips.hpp"
#include "core/workspace.hpp"

namespace rungs::attention::f32 {

constexpr float kLog2E = 1.44269504F;

// From the tensor cores' product of a query and a key to a score in base 2. They truncate the sum
// after every 16 channels, which on average takes about 2^-25 of the product off it each time. The
// exponential would magnify that in a large score, so the factor gives it back.
RUNGS_HOST_DEVICE inline float score_factor(const Args& args) {
  constexpr float kLossPerChannel = 0x1p-25F / 16;
  return fmaf(args.scale, kLog2E, args.scale * (kLog2E * kLossPerChannel * args.head_size));
}

// A box is 64 channels of every row, swizzled. The high parts' boxes come before the low parts'.
// The same tile serves a sum over its channels and a sum over its rows.
constexpr int kBoxChannels = 64;
constexpr int kBoxRowBytes = 2 * kBoxChannels;

template <int kRows, int kWidth>
struct Tile {
  static constexpr int kBoxBytes = kRows * kBoxRowBytes;
  static constexpr int kPartBytes = kWidth / kBoxChannels * kBoxBytes;

  std::byte bytes[2 * kPartBytes];
};

// A scale is the power of two that takes the parts back to the values.
struct alignas(16) Notes {
  // Backward, each row's scale, or NaN throughout a tile that the parts cannot carry. Then each
  // row's extra: a query's log-sum-exp in base 2, or an output gradient's mean slope, scaled as
  // that gradient is.
  static constexpr int kExtras = kStripRows;

  // Four that a thread needs for its columns lie together.
  RUNGS_HOST_DEVICE static constexpr int place_of(int i) {
    return i / 16 * 16 + i % 8 / 2 * 4 + i / 8 % 2 * 2 + i % 2;
  }

  RUNGS_HOST_DEVICE bool is_carried() const { return !std::isnan(entries[0]); }

  float entries[kWideHead];  // forward, each channel's scale
  float largest_scale;       // forward only
};

// Past this, an exponent's fraction is too coarse to do without FP32's own order of operations.
constexpr float kLargestLevel = 0x1p22F;

// One for each strip of the results: not 0 if the strip must be redone.
using Doubt = std::uint32_t;

struct Packed {
  std::byte* tiles;
  Notes* notes;
  int heads;
  int tiles_per_head;

  RUNGS_HOST_DEVICE int index_of(int batch, int head, int tile = 0) const {
    return (batch * heads + head) * tiles_per_head + tile;
  }
  template <class TileType>
  RUNGS_HOST_DEVICE const TileType& tile(int index) const {
    return reinterpret_cast<const TileType*>(tiles)[index];
  }
};

struct TileShape {
  int rows;
  int width;
};

inline int width_for(const Args& args) { return is_narrow(args) ? kNarrowHead : kWideHead; }

inline Packed reserve_packed(core::Workspace& workspace, const Strips& tensor, TileShape shape) {
  const int tiles_per_head = static_cast<int>(ceil_div(tensor.positions, shape.rows));
  const Index tiles = Index{tensor.batch} * tensor.heads * tiles_per_head;
  return {workspace.take<std::byte>(tiles * shape.rows * shape.width * sizeof(float)),
          workspace.take<Notes>(tiles * sizeof(Notes)), tensor.heads, tiles_per_head};
}

// The forward pass's workspace. The queries are split by the kernel that uses them.
struct ForwardSpace {
  ForwardSpace(const Args& args, int tile_keys) : shape{tile_keys, width_for(args)} {
    core::Workspace workspace(args.workspace);
    doubts = workspace.take<Doubt>(count_result_strips(args) * sizeof(Doubt));
    key = reserve_packed(workspace, key_strips(args), shape);
    value = reserve_packed(workspace, key_strips(args), shape);
    bytes = workspace.used();
  }

  TileShape shape;
  Packed key;
  Packed value;
  Doubt* doubts;
  std::size_t bytes;
};

struct BackwardSpace {
  explicit BackwardSpace(const Args& args) : shape{kStripRows, width_for(args)} {
    core::Workspace workspace(args.workspace);
    doubts = workspace.take<Doubt>(count_result_strips(args) * sizeof(Doubt));
    query = reserve_packed(workspace, query_strips(args), shape);
    output_gradient = reserve_packed(workspace, query_strips(args), shape);
    key = reserve_packed(workspace, key_strips(args), shape);
    value = reserve_packed(workspace, key_strips(args), shape);
    mean_slopes = workspace.take<float>(mean_slopes_bytes(args));
    bytes = workspace.used();
  }

  TileShape shape;
  Packed query;
  Packed output_gradient;
  Packed key;
  Packed value;
  float* mean_slopes;
  Doubt* doubts;
  std::size_t bytes;
};

void launch_pack(const Args& args, const ForwardSpace& space, Stream stream);
// It also finds the mean slopes.
void launch_pack(const Args& args, const BackwardSpace& space, Stream stream);

void launch_split_backward(const Args& args, Stream stream);

// The forward pass has no mean slopes.
void launch_redo(const Args& args, const Doubt* doubts, const float* mean_slopes, Stream stream);

inline const char* declines_split(const Args& args) {
  if (const char* why = declines_strips(args)) return why;
  if (args.head_size % 8 != 0) return "takes head sizes that are multiples of 8";
  if (std::max(std::abs(args.mask.query_stride), std::abs(args.mask.key_stride)) >= 1 << 29) {
    return "takes masks whose strides along queries and keys are below 2^29";
  }
  const auto aligned = [](const auto&... views) { return (has_aligned_rows(views) && ...); };
  const bool gradients_aligned =
      aligned(args.output_gradient, args.query_gradient, args.key_gradient, args.value_gradient);
  return aligned(args.query, args.key, args.value, args.output) &&
                 (!args.backward || gradients_aligned)
             ? nullptr
             : "needs rows that start on 16-byte boundaries";
}

}  // namespace rungs::attention::f32
