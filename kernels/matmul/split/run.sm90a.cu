#include "common/launch.cuh"
#include "matmul/split/kernels.hpp"
#include "matmul/split/panel.hpp"
#include "matmul/split/run.hpp"

namespace rungs::matmul::split {
namespace {

// The workspace holds the partial sums, and after them, for each packed operand, panels and scales.
std::size_t panels_bytes(Index padded_lines, const Schedule& schedule) {
  return padded_lines / kPanelLines * schedule.chunks * kPanelBytes;
}

std::size_t packed_bytes(Index padded_lines, const Schedule& schedule) {
  return panels_bytes(padded_lines, schedule) + padded_lines * sizeof(LineScale);
}

}  // namespace

std::size_t workspace_bytes(const Plan& plan, const f32::Args& args) {
  const Schedule schedule = schedule_for(plan, args, current_gpu().multiprocessors);
  if (plan.method == Method::streamed) return schedule.partial_bytes();
  const Index lines = round_up(args.m, plan.shape.rows) + round_up(args.n, plan.shape.columns);
  return schedule.partial_bytes() + packed_bytes(lines, schedule);
}

void run(const Plan& plan, const f32::Args& args, Stream stream) {
  const Schedule schedule = schedule_for(plan, args, current_gpu().multiprocessors);
  auto* const partials = static_cast<float*>(args.workspace);
  Product product = product_of(args);
  if (plan.method == Method::streamed) {
    product = product.upright();  // the tiles' narrow side goes to the smaller operand
    launch_streamed(product, schedule, partials, stream);
  } else {
    std::byte* unused = static_cast<std::byte*>(args.workspace) + schedule.partial_bytes();
    const auto place = [&](Operand& operand, int tile_lines) {
      const Packed packed{unused, round_up(operand.lines, tile_lines)};
      operand.scales =
          reinterpret_cast<LineScale*>(unused + panels_bytes(packed.padded_lines, schedule));
      unused += packed_bytes(packed.padded_lines, schedule);
      return packed;
    };
    const Packed a = place(product.a, plan.shape.rows);
    const Packed b = place(product.b, plan.shape.columns);
    launch_pack(product, a, b, stream);
    launch_packed(product, a, b, schedule, partials, stream);
  }
  launch_finish(product, schedule, partials, stream);
}

}  // namespace rungs::matmul::split
