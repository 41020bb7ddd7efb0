// Carries out a plan on Hopper: repack what TMA cannot address, multiply, merge what was split.
// Each kernel may start while the one before it drains.
#pragma once

#include <utility>

#include "common/tensor_map.cuh"
#include "matmul/engine/hopper.hpp"
#include "matmul/engine/hopper_kernel.cuh"
#include "matmul/engine/repack.cuh"

namespace rungs::matmul::engine {

// Waiting for the beat delays the first stages, which only a long run repays.
constexpr int kFewestStepsOnTheBeat = 64;

// Lays the workspace out: the left operand's copy, the right one's, and then the parts.
class Workspace {
 public:
  explicit Workspace(void* memory) : start_(reinterpret_cast<std::uintptr_t>(memory)) {}

  template <class T>
  T* take(std::size_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): sizing runs the same code, with no memory
    return reinterpret_cast<T*>(start_ + std::exchange(used_, used_ + bytes));
  }
  std::size_t used() const { return used_; }

 private:
  std::uintptr_t start_;
  std::size_t used_ = 0;
};

// If the operand needs a copy, returns how to make it, and points the operand at it.
template <class In>
Repacking<WordOf<In>> reroute(Operand<In>& operand, int depth, bool must_be_k_major,
                              Workspace& workspace) {
  if (!operand.needs_copy(must_be_k_major)) return {};
  const bool transposes = must_be_k_major && !operand.k_major;
  const bool k_major = operand.k_major || transposes;
  Repacking<WordOf<In>> copy{.from = reinterpret_cast<const WordOf<In>*>(operand.data),
                             .row_stride = transposes ? 1 : operand.leading,
                             .column_stride = transposes ? operand.leading : 1,
                             .rows = k_major ? operand.extent : depth,
                             .columns = k_major ? depth : operand.extent};
  copy.to = workspace.take<WordOf<In>>(copy.bytes());
  operand = {reinterpret_cast<const In*>(copy.to), copy.leading(), operand.extent, k_major};
  return copy;
}

template <class Type>
struct Preparation {
  using In = typename Type::In;

  Preparation(const Arguments<Type>& args, const Plan& plan)
      : workspace(args.workspace),
        product(for_wgmma(args)),
        left_copy(reroute(product.left, args.k, false, workspace)),
        right_copy(reroute(product.right, args.k, product.kRightMustBeKMajor, workspace)),
        schedule(make_schedule(product.shape(), plan, current_gpu().multiprocessors)),
        parts(workspace.take<float4>(plan.merge == Merge::cluster ? 0 : parts_bytes(schedule))) {}

  Workspace workspace;
  Product<Type> product;
  Repacking<WordOf<In>> left_copy;
  Repacking<WordOf<In>> right_copy;
  Schedule schedule;
  float4* parts;
};

template <class In>
CUtensorMap make_map(const Operand<In>& operand, int depth, Feed feed, bool streams) {
  const Extent size =
      operand.k_major ? Extent{operand.extent, depth} : Extent{depth, operand.extent};
  // Along K, a row's next line is the next step's. That helps only where memory sets the pace.
  const bool by_pairs = streams && operand.k_major && operand.row_alignment() == kLineBytes;
  return make_tensor_map(operand.data, size, operand.leading, {feed.box_lines, feed.box_width},
                         Swizzle::bytes128,
                         LoadOptions{.rounds_to_tf32 = true, .fetches_256_bytes = by_pairs});
}

// TMA stores whole chunks of 16 bytes, even past the end of a row.
template <class Out>
bool tma_can_store(const Output<Out>& output) {
  return output.group * sizeof(Out) >= 16 && !output.transposed;
}

template <class Type, std::size_t kIndex = 0>
void launch_tile(Tile tile, Grid grid, Stream stream,
                 const Parameters<typename Type::Out>& parameters, const Maps& maps) {
  if constexpr (kIndex < tiles_for(sizeof(typename Type::In)).size()) {
    constexpr Tile kTile = kTiles[kIndex];
    if (tile != kTile) return launch_tile<Type, kIndex + 1>(tile, grid, stream, parameters, maps);
    grid.threads = Block<Type, kTile.rows, kTile.columns>::kThreads;
    launch_kernel(auto_hopper<Type, kTile.rows, kTile.columns>, grid, stream, parameters, maps);
  }
}

template <class Type>
std::size_t Hopper<Type>::workspace_bytes(const Arguments<Type>& args, const Plan& plan) {
  return Preparation<Type>(args, plan).workspace.used();
}

template <class Type>
void Hopper<Type>::launch(const Arguments<Type>& args, const Plan& plan, Stream stream) {
  const Preparation<Type> prepared(args, plan);
  const Product<Type>& product = prepared.product;
  const Schedule& schedule = prepared.schedule;
  const bool repacked = launch_repack(prepared.left_copy, prepared.right_copy, stream);

  const Shape shape = product.shape();
  const auto& output = product.output;
  const bool in_cluster = plan.merge == Merge::cluster && schedule.splits.value() > 1;
  const Tile wave = schedule.first_wave();
  const Parameters<typename Type::Out> parameters{
      .previews = {repacked ? Preview{} : make_preview(product.left, args.k, wave.rows, schedule),
                   repacked ? Preview{}
                            : make_preview(product.right, args.k, wave.columns, schedule)},
      .left = make_feed(product.left, plan.tile.rows, plan.cluster_columns),
      .right = make_feed(product.right, plan.tile.columns, plan.cluster_rows),
      .edges = {make_edge(product.left, plan.tile.rows, plan.cluster_columns),
                make_edge(product.right, plan.tile.columns, plan.cluster_rows)},
      .stages = stages_that_fit(shape, plan),
      .merges_in_cluster = in_cluster,
      .stores_by_tma = !in_cluster && tma_can_store(output),
      .starts_backwards = repacked,  // the end of a copy is still in L2
      .keeps_a_beat =
          schedule.groups_rows &&
          schedule.jobs / schedule.workers * Index{schedule.steps} >= kFewestStepsOnTheBeat,
      .schedule = schedule,
      .output = output,
      .parts = prepared.parts};
  Maps maps{};
  for (const int side : {0, 1}) {
    const auto map_for = [&](const Feed& feed) {
      return make_map(side == 0 ? product.left : product.right, args.k, feed,
                      shape.is_long_and_thin());
    };
    maps.operands[side][0] = map_for(side == 0 ? parameters.left : parameters.right);
    if (parameters.edges[side].ragged)
      maps.operands[side][1] = map_for(parameters.edges[side].feed);
  }
  if (parameters.stores_by_tma) {
    maps.patches = make_tensor_map(
        output.data, {output.rows, output.columns}, output.leading,
        {shape.out_bytes == 4 ? kRunRows : kPatchRows, kLineBytes / shape.out_bytes});
  }
  const Grid grid{
      .blocks = dim3(schedule.workers * plan.sharing_blocks()),
      .shared_bytes = static_cast<std::size_t>(
          kBarrierBytes + parameters.stages * plan.tile.stage_bytes() + scratch_bytes(shape, plan)),
      .cluster_blocks =
          static_cast<unsigned>(in_cluster ? schedule.splits.value() : plan.sharing_blocks()),
      .overlaps_previous = repacked,
      .most_shared_bytes = kBytesPerSm - kBytesKeptByTheSystem};
  launch_tile<Type>(plan.tile, grid, stream, parameters, maps);

  if (!in_cluster)
    launch_merge<true>(prepared.parts, schedule, output,
                       shape.in_bytes == 4 && !product.left.k_major, stream);
}

}  // namespace rungs::matmul::engine
