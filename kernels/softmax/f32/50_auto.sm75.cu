// Automatic softmax: registers, a cluster or two kernels, chosen by the length of a row.
//
// Before: each rung suited one range of lengths.
// Change: a row goes to the smallest unit that holds it. One that nothing holds is cut into parts
//         for the whole GPU: one kernel summarises them, and a second merges and writes.
// Watch:  a few very long rows now fill every SM, and their second read comes partly from L2.
#include <cuda_bf16.h>

#include "softmax/held_row.cuh"
#include "softmax/launchers.hpp"

namespace rungs::softmax {
namespace {

constexpr int kHeld = 8;
constexpr int kThreads = 256;
constexpr int kMaxParts = kThreads;  // each thread reads one summary

template <class T>
unsigned count_parts(const Arguments<T>& args) {
  return std::clamp<Index>(ceil_div(threads_to_hold(args, kHeld), kThreads), 1, kMaxParts);
}

template <class T>
__device__ HeldRow<T, kHeld> hold_part(const Arguments<T>& args, unsigned part, unsigned parts) {
  return {row_at(args, part / parts), part % parts * kThreads + threadIdx.x, parts * kThreads};
}

template <class T>
__global__ void __launch_bounds__(kThreads, 4) auto_summarize(Arguments<T> args, unsigned parts) {
  const Summary summary = merge_team(hold_part(args, blockIdx.x, parts).summarize());
  if (threadIdx.x == 0) static_cast<Summary*>(args.workspace)[blockIdx.x] = summary;
}

template <class T>
__global__ void __launch_bounds__(kThreads, 4) auto_write(Arguments<T> args, unsigned parts) {
  const unsigned part = gridDim.x - 1 - blockIdx.x;  // what was read last is still in L2
  const Summary* of_row = static_cast<const Summary*>(args.workspace) + part / parts * parts;
  const auto mine = hold_part(args, part, parts);
  mine.write(merge_team(threadIdx.x < parts ? of_row[threadIdx.x] : Summary::empty()));
}

enum class Holder { block, cluster, nothing };

template <class T>
Holder choose_holder(const Arguments<T>& args) {
  constexpr Index kKiB = 1024;
  const Index row_bytes = args.columns * sizeof(T);
  if (current_gpu().sm != 90) return row_bytes <= 128 * kKiB ? Holder::block : Holder::nothing;
  return row_bytes <= 1024 * kKiB ? Holder::cluster : Holder::nothing;
}

}  // namespace

template <class T>
void launch_auto(const Arguments<T>& args, Stream stream) {
  const Holder holder = choose_holder(args);
  if (holder == Holder::block) return launch_register(args, stream);
  if (holder == Holder::cluster) return launch_cluster(args, stream);
  const unsigned parts = count_parts(args);
  const Grid grid{dim3(args.rows * parts), dim3(kThreads)};
  launch_kernel(auto_summarize<T>, grid, stream, args, parts);
  launch_kernel(auto_write<T>, grid, stream, args, parts);
}
template void launch_auto(const bf16::Args&, Stream);

template <class T>
std::size_t auto_workspace_bytes(const Arguments<T>& args) {
  if (choose_holder(args) != Holder::nothing) return 0;
  return sizeof(Summary) * args.rows * count_parts(args);
}
template std::size_t auto_workspace_bytes(const bf16::Args&);

namespace f32 {
extern const Rung auto_rung{.launch = launch_auto<float>,
                            .workspace_bytes = auto_workspace_bytes<float>};
}

}  // namespace rungs::softmax
