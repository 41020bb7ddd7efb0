// Grid softmax: a very long row is spread over the registers of the whole GPU.
//
// Before: a cluster held 1 MiB and read the rest twice, and a few rows left most SMs idle.
// Change: up to 256 blocks share a row, with shared memory to help where registers are too few.
//         Each posts its summary in global memory, and waits there for those of the others.
// Watch:  a few rows fill every SM, and are read once.
#include <cuda_bf16.h>

#include <climits>

#include "common/async_copy.cuh"
#include "common/grid_dependency.cuh"
#include "softmax/held_row.cuh"
#include "softmax/launchers.hpp"

namespace rungs::softmax {
namespace {

constexpr int kHeld = 8;
constexpr int kThreads = 256;
constexpr int kBlocksPerSm = 4;
constexpr int kMaxParts = kThreads;  // each thread waits for one summary
constexpr int kPolls = 16;           // in one wait; each takes a trip to L2
constexpr int kPatience = 64;        // waits
constexpr int kClearThreads = 1024;

// A Summary as one word, which arrives whole. None is all zeros: a maximum of 0 adds 1 to the sum.
using Slot = unsigned long long;

__device__ Slot slot_for(const Summary& summary) {
  return Slot{__float_as_uint(summary.sum)} << 32 | __float_as_uint(summary.maximum);
}

__device__ Summary summary_in(Slot slot) {
  return {__uint_as_float(unsigned(slot)), __uint_as_float(unsigned(slot >> 32))};
}

// A plain store would wait behind the polls of its cache line for far longer.
__device__ void post(Slot& slot, Slot value) { atomicExch(&slot, value); }

__device__ void wipe(Slot& slot) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], 0;" ::"l"(&slot) : "memory");
}

// Zero if nothing came.
__device__ Slot wait_for(const Slot& slot, int polls) {
  Slot posted = 0;
#pragma unroll 1
  for (int poll = 0; poll < polls && posted == 0; ++poll) {
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(posted) : "l"(&slot) : "memory");
  }
  return posted;
}

// Among the first `lanes`, which the others must repeat. Maxima are compared as integers, for which
// one instruction serves the whole warp.
__device__ Summary merge_lanes(const Summary& mine, unsigned lanes) {
  const auto ordered = [](int bits) { return bits ^ (bits >> 31 & INT_MAX); };
  const float maximum =
      __int_as_float(ordered(__reduce_max_sync(~0U, ordered(__float_as_int(mine.maximum)))));
  return {maximum, reduce_lanes<Sum>(mine.sum_relative_to(maximum), lanes)};
}

// As merge_team, with fewer shuffles and one barrier: a row waits for two of these in turn.
__device__ Summary merge_block(const Summary& mine) {
  constexpr int kWarps = kThreads / kWarpThreads;
  __shared__ Summary of_warp[kWarps];
  const Summary merged = merge_lanes(mine, kWarpThreads);
  if (threadIdx.x % kWarpThreads == 0) of_warp[threadIdx.x / kWarpThreads] = merged;
  __syncthreads();  // every warp's summary is written before it is read
  return merge_lanes(of_warp[threadIdx.x % kWarps], kWarps);
}

__global__ void grid_clear(Slot* slots, unsigned count) {
  let_next_grid_start();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) slots[i] = 0;
}

// If the first blocks all loaded at once, no row would be whole before the last, and memory would
// only be read and then only be written. So they start in order, about as fast as it serves them.
struct Stagger {
  unsigned first;  // the blocks up to this one start at once
  unsigned end;    // and those from here on when another has finished
  unsigned cycles_apart;

  __device__ void wait_for_turn() const {
    if (blockIdx.x <= first || blockIdx.x >= end) return;
    if (threadIdx.x == 0) {
      const unsigned start = clock();
      while (unsigned(clock()) - start < (blockIdx.x - first) * cycles_apart) continue;
    }
    __syncthreads();  // nobody loads before the block's turn
  }
};

// The kStaged vectors that follow a thread's held ones wait in shared memory.
template <class T, int kStaged>
class StagedRow : HeldRow<T, kHeld, kStaged> {
  using Held = HeldRow<T, kHeld, kStaged>;

 public:
  __device__ StagedRow(const Row<T>& row, unsigned thread, unsigned threads)
      : Held(row, thread, threads) {
    each([&](unsigned v, uint4* place) { copy_async<16>(place, Held::input_vectors() + v); });
    if (kStaged > 0) commit_copies();
  }

  __device__ Summary summarize() const {
    Summary summary = Held::summarize();
    if (kStaged > 0) wait_for_copies<0>();  // a thread reads only what it copied itself
    each([&](unsigned /*v*/, uint4* place) { add_vector<T>(summary, *place); });
    return summary;
  }

  __device__ void write(const Summary& whole_row) const {
    Held::write(whole_row);
    const Normalizer normalize(whole_row);
    each([&](unsigned v, uint4* place) {
      Held::output_vectors()[v] = normalize_vector<T>(normalize, *place);
    });
  }

 private:
  template <class Function>
  __device__ void each(Function f) const {
#pragma unroll 2
    for (int i = 0; i < kStaged; ++i) {
      const unsigned v = Held::vector(kHeld + i);
      if (v < Held::vectors()) f(v, dynamic_shared<uint4>() + i * kThreads + threadIdx.x);
    }
  }
};

// The workspace may hold anything. Unless grid_clear has run, each block `wipes` its row's slots as
// it starts, after which whatever it finds there is new. A late block wipes what others have
// posted, so they post again while they wait, and as they leave.
//
// Nothing promises that a row's blocks run together. One that runs out of patience summarises a
// missing part itself, which gives the same bits, so no schedule can make it wait for ever.
template <class T, int kStaged>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    grid(Arguments<T> args, unsigned parts, Stagger stagger, int patience, bool wipes) {
  __shared__ unsigned first_missing;
  __shared__ Slot summaries[kMaxParts];  // registers are scarce
  const unsigned own = blockIdx.x % parts;
  const bool waits = threadIdx.x < parts;
  const auto slot = [&]() -> Slot& {
    return static_cast<Slot*>(args.workspace)[blockIdx.x - own + threadIdx.x];
  };
  volatile Slot& known = summaries[threadIdx.x];
  known = waits ? 0 : slot_for(Summary::empty());
  if (waits && wipes) wipe(slot());
  stagger.wait_for_turn();

  for (unsigned part = own;; patience = 0) {
    const StagedRow<T, kStaged> held(row_at(args, blockIdx.x / parts),
                                     part * kThreads + threadIdx.x, parts * kThreads);
    const Slot summary = slot_for(merge_block(held.summarize()));
    wait_for_previous_grid();  // which clears the slots, if any does, and does not write the input
    if (threadIdx.x == part) {
      post(slot(), summary);
      known = summary;
    }
    if (part != own) {
      part = own;
      __syncthreads();  // merge_block's shared memory is read before it is used again
      continue;
    }

    bool lacks_some = false;
    do {
      if (known == 0) known = wait_for(slot(), patience > 0 ? kPolls : 1);
      lacks_some = __syncthreads_or(known == 0);
      if (threadIdx.x == own) post(slot(), known);
    } while (lacks_some && patience-- > 0);
    if (!lacks_some) return held.write(merge_block(summary_in(known)));

    if (threadIdx.x == 0) first_missing = parts;
    __syncthreads();  // it is reset before it is lowered
    if (known == 0) atomicMin(&first_missing, threadIdx.x);
    __syncthreads();  // and lowered before it is read
    part = first_missing;
  }
}

unsigned resident_blocks() { return current_gpu().multiprocessors * kBlocksPerSm; }

constexpr int part_bytes(int staged) { return kThreads * (kHeld + staged) * kVectorBytes; }

template <class T>
unsigned count_parts(const Arguments<T>& args, int staged) {
  return std::clamp<Index>(ceil_div(threads_to_hold(args, kHeld + staged), kThreads), 1,
                           std::clamp<Index>(resident_blocks(), 1, kMaxParts));
}

Stagger stagger_for(int rows, int staged) {
  if (rows <= 2) return {};  // too little to overlap
  // Found on the H100: about as fast as its memory, behind a start that keeps that busy. Small
  // parts gain more from short queues, through which their summaries pass too.
  const double bytes_per_sm_and_cycle = staged > 0 ? 14 : 10.5;
  const unsigned bytes_at_once = (staged > 0 ? 8 : 7) << 19;
  const unsigned bytes = part_bytes(staged);
  return {bytes_at_once / bytes, resident_blocks(),
          static_cast<unsigned>(bytes / (bytes_per_sm_and_cycle * current_gpu().multiprocessors))};
}

template <class T, int kStaged, int kWaits = kPatience>
void launch_staging(const Arguments<T>& args, Stream stream) {
  const unsigned parts = count_parts(args, kStaged);
  const unsigned blocks = args.rows * parts;
  const unsigned clearing_threads = std::min<unsigned>(blocks, kClearThreads);
  // Wiping saves a launch, and is cheap if the blocks start together and few of them share the
  // slots.
  const bool wipes = blocks <= resident_blocks() && parts <= kMaxParts / 4;
  if (!wipes) {
    launch_kernel(grid_clear, {dim3(ceil_div(blocks, kClearThreads)), dim3(clearing_threads)},
                  stream, static_cast<Slot*>(args.workspace), blocks);
  }
  const Grid all{.blocks = blocks,
                 .threads = kThreads,
                 .shared_bytes = std::size_t{kThreads} * kStaged * kVectorBytes,
                 .overlaps_previous = !wipes};
  const Index rounds = ceil_div(threads_to_hold(args, kHeld) + 1, Index{parts} * kThreads);
  launch_kernel(grid<T, kStaged>, all, stream, args, parts, stagger_for(args.rows, kStaged),
                kWaits * rounds, wipes);
}

}  // namespace

// Larger parts keep more rows on the chip, and smaller ones spread a few rows over more SMs.
template <class T>
void launch_grid(const Arguments<T>& args, Stream stream) {
  const Index bytes = Index{args.rows} * args.columns * Index{sizeof(T)};
  const Index in_registers = Index{resident_blocks()} * part_bytes(0);
  if (bytes <= in_registers * 3 / 2) return launch_staging<T, 0>(args, stream);
  launch_staging<T, kHeld>(args, stream);
}
template void launch_grid(const f32::Args&, Stream);
template void launch_grid(const bf16::Args&, Stream);

template <class T>
std::size_t grid_workspace_bytes(const Arguments<T>& args) {
  return sizeof(Slot) * args.rows * count_parts(args, 0);
}
template std::size_t grid_workspace_bytes(const f32::Args&);
template std::size_t grid_workspace_bytes(const bf16::Args&);

// `impatient` tests what a block does when the others are late.
template <class T>
std::span<const Config<Arguments<T>>> grid_configs() {
  static constexpr Config<Arguments<T>> configs[] = {
      {"registers", {launch_staging<T, 0>, nullptr, grid_workspace_bytes<T>}},
      {"staged", {launch_staging<T, kHeld>, nullptr, grid_workspace_bytes<T>}},
      {"impatient", {launch_staging<T, kHeld, 0>, nullptr, grid_workspace_bytes<T>}}};
  return configs;
}
template std::span<const Config<bf16::Args>> grid_configs();

namespace f32 {
extern const Rung grid_rung{.launch = launch_grid<float>,
                            .workspace_bytes = grid_workspace_bytes<float>,
                            .configs = grid_configs<float>};
}

}  // namespace rungs::softmax
