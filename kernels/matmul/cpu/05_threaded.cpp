// Threaded CPU matmul: every core runs the unrolled rung on a patch of C of its own.
//
// Before: one core did all the work.
// Change: C is cut into one patch for each thread, as square as possible, since a thread packs the
//         rows of A and the columns of B that its patch spans. No thread waits for another.
// Watch:  the rate grows with the cores, until waking them takes as long as their share.
#include <algorithm>
#include <cstddef>

#include "common/arithmetic.hpp"
#include "matmul/layout.hpp"
#include "rungs/threads.hpp"

namespace rungs::matmul::f32 {

extern const Rung cpu_unrolled_rung;

namespace {

constexpr Index kColumnStep = 32;   // whole register tiles, and whole cache lines of C
constexpr Index kPackingCost = 32;  // multiply-adds in the time that it takes to pack one element

struct Patch {
  Index rows;
  Index columns;
  Index cost() const { return rows * columns + kPackingCost * (rows + columns); }
};

Patch cheapest_patch(const Args& args) {
  Patch best{args.m, args.n};
  for (int across = 1; across <= cpu_threads(); ++across) {
    const Patch patch{ceil_div(args.m, cpu_threads() / across),
                      round_up(ceil_div(args.n, across), kColumnStep)};
    if (patch.cost() < best.cost()) best = patch;
  }
  return best;
}

std::size_t bytes_per_thread(const Args& args) {
  return round_up(cpu_unrolled_rung.workspace_bytes(args), 256);
}

void cpu_threaded(const Args& args, Stream stream) {
  const Patch patch = cheapest_patch(args);
  const Index across = ceil_div(args.n, patch.columns);
  on_every_thread([&](int thread) {
    const Index row = thread / across * patch.rows;
    const Index column = thread % across * patch.columns;
    if (row >= args.m) return;

    Args part = args;
    part.m = std::min(patch.rows, args.m - row);
    part.n = std::min(patch.columns, args.n - column);
    part.a += row * args.lda;
    part.b += column;
    part.c += row * args.ldc + column;
    part.workspace = static_cast<std::byte*>(args.workspace) + thread * bytes_per_thread(args);
    cpu_unrolled_rung.launch(part, stream);
  });
}

std::size_t workspace_bytes(const Args& args) { return cpu_threads() * bytes_per_thread(args); }

}  // namespace

extern const Rung cpu_threaded_rung{
    .launch = cpu_threaded, .declines = declines_transposes, .workspace_bytes = workspace_bytes};

}  // namespace rungs::matmul::f32
