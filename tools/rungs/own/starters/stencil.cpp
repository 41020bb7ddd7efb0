// My stencil on the CPU: one pass over the cells for each step.
//
// Edit this file, then check and time it with `rungs try`.
#include "rungs/stencil.hpp"

namespace rungs::stencil::f32 {
namespace {

void update(const Args& args, const float* from, float* to, Index i) {
  const Weights& weights = args.weights;
  const Index row = i / args.columns;
  const Index column = i % args.columns;
  float sum = weights.centre * from[i];
  if (row > 0) sum += weights.north * from[i - args.columns];
  if (row + 1 < args.rows) sum += weights.south * from[i + args.columns];
  if (column > 0) sum += weights.west * from[i - 1];
  if (column + 1 < args.columns) sum += weights.east * from[i + 1];
  to[i] = sum;
}

std::size_t workspace_bytes(const Args& args) { return sizeof(float) * args.rows * args.columns; }

void launch(const Args& args, Stream /*unused*/) {
  const Index cells = Index{args.rows} * args.columns;
  const float* from = args.input;
  for (int left = args.steps; left > 0; --left) {
    // The two grids take turns, so that the last step writes the output.
    float* to = left % 2 == 1 ? args.output : static_cast<float*>(args.workspace);
    for (Index i = 0; i < cells; ++i) update(args, from, to, i);
    from = to;
  }
}

}  // namespace

extern const Rung my_rung{.launch = launch, .workspace_bytes = workspace_bytes};

}  // namespace rungs::stencil::f32
