// Carries out a plan on Hopper: repack what TMA cannot address, multiply, add up what was cut.
// Each kernel may start while the one before it drains.
#pragma once

#include "common/tensor_map.cuh"
#include "matmul/tensor_core/hopper_kernel.cuh"
#include "matmul/tensor_core/repack.cuh"

namespace rungs::matmul::tensor_core {

// Waiting for the beat delays the first stages, which only a long run repays. It also takes
// the slack that hides GELU.
constexpr int kFewestStepsOnTheBeat = 64;

template <class In>
CUtensorMap make_map(const Operand<In>& operand, const Shape& shape, Feed feed) {
  const Extent size =
      operand.k_major() ? Extent{operand.lines, shape.depth} : Extent{shape.depth, operand.lines};
  // Along K, the next cache line is the next step's. That helps only where memory sets the pace.
  const bool by_pairs =
      shape.is_long_and_thin() && operand.k_major() && operand.row_alignment() == kCacheLineBytes;
  return make_tensor_map(operand.data, size, operand.leading(), {feed.box_rows, feed.box_width},
                         Swizzle::bytes128,
                         LoadOptions{.rounds_to_tf32 = true, .fetches_256_bytes = by_pairs},
                         {operand.matrices(shape.batch), operand.batch_stride});
}

// TMA stores 16 bytes at a time, even past the end of a row.
template <class Out>
bool tma_can_store(const Output<Out>& output) {
  return (output.alignment | output.columns) * sizeof(Out) % 16 == 0 && !output.transposed;
}

// Shifting rows to whole sectors pays where the stores of several waves set the pace.
template <class Out>
Way way_to_store(const Output<Out>& output, const Plan& plan, const Waves& waves) {
  if (waves.in_cluster || !tma_can_store(output)) return Way::by_element;
  const std::uintptr_t row_bits = reinterpret_cast<std::uintptr_t>(output.data) |
                                  (output.leading | output.batch_stride) * sizeof(Out);
  const bool shifts = sizeof(Out) == 2 && output.epilogue.only_scales &&
                      row_bits % kSectorBytes != 0 && plan.tile.can_shift_rows() &&
                      waves.schedule.jobs > waves.schedule.workers;
  return shifts ? Way::by_parity : Way::whole;
}

template <class Type, std::size_t kIndex = 0>
void launch_tile(BlockTile tile, Grid grid, Stream stream,
                 const Parameters<typename Type::Out>& parameters, const Maps& maps) {
  if constexpr (kIndex < tiles_for(sizeof(typename Type::In)).size()) {
    constexpr BlockTile kTile = kTiles[kIndex];
    if (tile != kTile) return launch_tile<Type, kIndex + 1>(tile, grid, stream, parameters, maps);
    constexpr bool kHasLeanKernel = sizeof(typename Type::Out) == 2;
    grid.threads = Block<Type, kTile.rows, kTile.columns, false>::kThreads;
    launch_kernel(parameters.output.epilogue.only_scales
                      ? auto_hopper<Type, kTile.rows, kTile.columns, kHasLeanKernel>
                      : auto_hopper<Type, kTile.rows, kTile.columns, false>,
                  grid, stream, parameters, maps);
  }
}

template <class Type>
void launch_on_hopper(Arranged<Type> arranged, const Plan& plan, const Waves& waves,
                      Stream stream) {
  const auto& [left, right, depth, batch, output] = arranged.product;
  const Shape& shape = arranged.shape;
  const Schedule& schedule = waves.schedule;
  const bool repacked = launch_repack(arranged.left_copy, arranged.right_copy, stream);

  // The old C needs the scratch while the stages are still in use.
  const bool through_stages = waves.stores_through_stages && output.epilogue.beta == 0;
  const Tile first = waves.first_wave();
  const Parameters<typename Type::Out> parameters{
      .previews = {repacked ? Preview{} : make_preview(left, depth, first.rows, waves),
                   repacked ? Preview{} : make_preview(right, depth, first.columns, waves)},
      .feeds = {make_feed(left, plan.tile.rows, plan.cluster_columns),
                make_feed(right, plan.tile.columns, plan.cluster_rows)},
      .edges = {make_edge(left, plan.tile.rows, plan.cluster_columns),
                make_edge(right, plan.tile.columns, plan.cluster_rows)},
      .stages = static_cast<std::int16_t>(stages_that_fit(shape, plan, !through_stages)),
      .stage_bytes = static_cast<std::uint16_t>(stage_bytes(shape, plan)),
      .stores_through_stages = through_stages,
      .merges_in_cluster = waves.in_cluster,
      .way = way_to_store(output, plan, waves),
      .fetches_addends = !output.epilogue.only_scales && tma_can_store(output) &&
                         is_aligned(output.epilogue.bias, 4),
      .starts_backwards = repacked,  // the end of a copy is still in L2
      .groups_rows = waves.groups_rows,
      .keeps_a_beat =
          waves.groups_rows && output.epilogue.activation != Activation::gelu &&
          schedule.jobs / schedule.workers * Index{shape.k_tiles()} >= kFewestStepsOnTheBeat,
      .schedule = schedule,
      .output = output,
      .slots = arranged.workspace.template take<float4>(waves.slot_bytes())};
  Maps maps{};
  for (const int side : {0, 1}) {
    const auto& operand = side == 0 ? left : right;
    const Edge& edge = parameters.edges[side];
    maps.operands[side][0] = make_map(operand, shape, parameters.feeds[side]);
    if (edge.ragged) maps.operands[side][1] = make_map(operand, shape, edge.feed);
  }
  const auto boxes_of = [&](int columns) {
    return make_tensor_map(output.data, {output.rows, output.columns}, output.leading,
                           {shape.out_bytes == 4 ? kRunRows : kBoxRows, columns}, Swizzle::bytes128,
                           LoadOptions{.row_step = parameters.way == Way::by_parity ? 2U : 1U},
                           {batch, output.batch_stride});
  };
  const int box_columns = kCacheLineBytes / shape.out_bytes;
  if (parameters.way != Way::by_element) maps.boxes.full = boxes_of(box_columns);
  if (parameters.way == Way::by_parity) {
    maps.boxes.last = boxes_of(box_columns - 2 * kHalfSectorColumns);
  }
  const Grid grid{
      .blocks = dim3(schedule.workers * plan.multicast_blocks()),
      .shared_bytes =
          static_cast<std::size_t>(kBarrierBytes + parameters.stages * parameters.stage_bytes +
                                   (through_stages ? 0 : scratch_bytes(shape, plan))),
      .cluster_blocks = static_cast<unsigned>(plan.merging_blocks(shape) * plan.multicast_blocks()),
      .overlaps_previous = repacked};
  launch_tile<Type>(plan.tile, grid, stream, parameters, maps);
  if (waves.in_cluster) return;
  launch_reduction<true>(parameters.slots, schedule,
                         InFragments{shape.in_bytes == 4 && !left.k_major()}, output, stream);
}

}  // namespace rungs::matmul::tensor_core
