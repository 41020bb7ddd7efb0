// Scales each line of A and B, splits it into FP16 parts, and lays those out as panels.
//
// A line's scale depends on all its values, yet each should come from memory once. So a cluster
// shares a few lines along K, and its blocks hold the values in registers while they agree on the
// scales. Only what does not fit there is read again.
#include <climits>

#include "common/cluster.cuh"
#include "common/grid_dependency.cuh"
#include "common/hints.cuh"
#include "common/launch.cuh"
#include "common/mbarrier.cuh"
#include "core/split_float.cuh"
#include "matmul/split/kernels.hpp"
#include "matmul/split/panel.hpp"

namespace rungs::matmul::split {
namespace {

constexpr int kThreads = 256;
constexpr int kUnitValues = kUnitBytes / sizeof(__half);
constexpr int kMostClusterBlocks = 8;

struct Packing {
  Operand<float> operand;
  Packed packed;
  Divisor matrix_clusters;
  int clusters;
};

// Indexing leaves them in the constant cache, where choosing one would copy it to registers.
struct Packings {
  Packing of[2];
  int ahead;  // from a cluster to the one that it prefetches for, or 0
};

// Stores a word at the same place in block `rank`, and counts its bytes on that block's `landed`.
__device__ void send_word(std::uint32_t* place, std::uint32_t word, Mbarrier& landed,
                          unsigned rank) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];" ::"r"(
                   peer_address(place, rank)),
               "r"(word), "r"(peer_address(&landed, rank))
               : "memory");
}

// Finds each line's largest magnitude over the cluster. Every thread calls both functions.
template <int kLines>
class LineMaxima {
 public:
  __device__ void start() {
    if (threadIdx.x < kLines) here_[threadIdx.x] = 0;
    if (threadIdx.x == 0) {
      landed_.init(1);
      if (cluster_size() > 1) landed_.arrive_expecting(cluster_size() * sizeof(here_));
      fence_barrier_init();
    }
    __syncthreads();  // the maxima start from zero
    cluster_arrive_relaxed();
  }

  // `member` numbers the block's threads that share the line.
  __device__ std::uint32_t agree(std::uint32_t largest, int line, unsigned member) {
    atomicMax(&here_[line], largest);
    __syncthreads();  // this block's maxima are whole
    cluster_wait();   // every block's barrier exists
    if (cluster_size() == 1) return here_[line];
    if (member < cluster_size()) {
      send_word(&there_[cluster_rank()][line], here_[line], landed_, member);
    }
    landed_.wait(0);
#pragma unroll
    for (unsigned rank = 0; rank < kMostClusterBlocks; ++rank) {
      if (rank < cluster_size()) largest = max(largest, there_[rank][line]);
    }
    return largest;
  }

 private:
  std::uint32_t here_[kLines];
  std::uint32_t there_[kMostClusterBlocks][kLines];
  Mbarrier landed_;
};

// Loads a thread's units of a line, which has `room` values from `first` on.
template <int kLineThreads, int kHeld>
__device__ __forceinline__ void load_units(float (&values)[kHeld][kUnitValues],
                                           const Operand<float>& operand, const float* first,
                                           int room) {
  constexpr int kStep = kLineThreads * kUnitValues;
  const bool in_quads = operand.k_major() && operand.has_aligned_rows;
#pragma unroll
  for (int held = 0; held < kHeld; ++held, room -= kStep, first += kStep * operand.depth_stride) {
    if (in_quads && room >= kUnitValues) {
#pragma unroll
      for (int i = 0; i < kUnitValues; i += 4) {
        const float4 quad = __ldg(reinterpret_cast<const float4*>(first + i));
        float* const to = &values[held][i];
        to[0] = quad.x, to[1] = quad.y, to[2] = quad.z, to[3] = quad.w;
      }
    } else {
      const float* source = first;
#pragma unroll
      for (int i = 0; i < kUnitValues; ++i, source += operand.depth_stride) {
        source = afresh(source);  // one addition for each address, and none of them kept
        values[held][i] = i < room ? __ldg(source) : 0;
      }
    }
  }
}

// Returns a bit for each of the values that is faint.
__device__ __forceinline__ unsigned store_unit(std::byte* high, const float (&values)[kUnitValues],
                                               float scale) {
  Parts parts[kUnitValues / 2];
  unsigned faint = 0;
#pragma unroll
  for (int i = 0; i < kUnitValues; i += 2) {
    const float first = values[i] * scale;
    const float second = values[i + 1] * scale;
    parts[i / 2] = split_to_halves(first, second);
    if (is_faint(values[i], first)) faint |= 1U << i;
    if (is_faint(values[i + 1], second)) faint |= 2U << i;
  }
  *reinterpret_cast<uint4*>(high) = {parts[0].high, parts[1].high, parts[2].high, parts[3].high};
  *reinterpret_cast<uint4*>(high + kLowOffset) = {parts[0].low, parts[1].low, parts[2].low,
                                                  parts[3].low};
  return faint;
}

__device__ __forceinline__ void clear(const Failures& failures) {
  const Index first = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (first == 0) *failures.count = 0;
#pragma unroll 1
  for (Index i = first; i < failures.tiles; i += Index{gridDim.x} * kThreads) {
    failures.tallies[i] = 0;
  }
}

// Starts on its way to L2 what the same block of another cluster will load: kDepths from `start`
// on.
template <int kLines, int kDepths>
__device__ __forceinline__ void prefetch(const Packings& packings, int cluster, int start,
                                         int end) {
  const bool is_a = cluster < packings.of[0].clusters;
  const Packing& job = packings.of[is_a ? 0 : 1];
  const int in_operand = cluster - (is_a ? 0 : packings.of[0].clusters);
  if (in_operand >= job.clusters) return;
  const int first = in_operand % job.matrix_clusters * kLines;
  const bool along = job.operand.k_major();
  constexpr int kLineRuns = kDepths / kLines;  // of kLines values, whichever way they are stored
#pragma unroll
  for (unsigned i = threadIdx.x; i < kDepths; i += kThreads) {
    const int line = first + (along ? i / kLineRuns : 0);
    const int depth = start + (along ? i % kLineRuns * kLines : i);
    if (line >= job.operand.lines || depth >= end) continue;
    prefetch_to_l2(job.operand.at(in_operand / job.matrix_clusters, line, depth));
  }
}

constexpr int kLongLines = 16;  // that a cluster takes, from K = 257 on
constexpr int kMostHeld = 8;
constexpr int blocks_per_sm(int held) { return held == kMostHeld ? 2 : 4; }

// A cluster takes kLines. A thread holds kHeld units of one of them.
template <int kLines, int kHeld>
__global__ void __launch_bounds__(kThreads, blocks_per_sm(kHeld))
    split_pack(const __grid_constant__ Packings packings, int depth, int block_units,
               const __grid_constant__ Failures failures) {
  constexpr int kLineThreads = kThreads / kLines;
  constexpr int kBatchUnits = kHeld * kLineThreads;
  __shared__ LineMaxima<kLines> maxima;
  let_next_grid_start();
  maxima.start();

  const int cluster = blockIdx.x / cluster_size();
  const bool is_a = cluster < packings.of[0].clusters;
  const Packing& job = packings.of[is_a ? 0 : 1];
  const int in_operand = cluster - (is_a ? 0 : packings.of[0].clusters);
  const int matrix = in_operand / job.matrix_clusters;
  // Neighbouring lanes read neighbouring addresses, whichever way the operand is stored.
  const unsigned place = job.operand.k_major() ? threadIdx.x / 4 : threadIdx.x;
  const int local_line = place % kLines;
  const int local_unit =
      job.operand.k_major() ? place / kLines * 4 + threadIdx.x % 4 : place / kLines;
  const int line = in_operand % job.matrix_clusters * kLines + local_line;
  const Index packed_line = Index{in_operand} * kLines + local_line;
  const int k_tiles = ceil_div(depth, kPackedKTile);
  const int begin = cluster_rank() * block_units;
  const int end = min(begin + block_units, k_tiles * kKTileUnits);
  const int limit = line < job.operand.lines ? min(Index{end} * kUnitValues, Index{depth}) : 0;

  float values[kHeld][kUnitValues];
  const auto load_batch = [&](int batch) {
    const Index start = Index{batch + local_unit} * kUnitValues;
    load_units<kLineThreads>(values, job.operand, job.operand.at(matrix, line, start),
                             max(limit - start, Index{0}));
  };

  std::uint32_t largest = 0;
  int batch = begin;
  for (;; batch += kBatchUnits) {
    load_batch(batch);
    if (kLines == kLongLines && packings.ahead > 0) {
      prefetch<kLines, kBatchUnits * kUnitValues>(packings, cluster + packings.ahead,
                                                  batch * kUnitValues,
                                                  min(Index{end} * kUnitValues, Index{depth}));
    }
#pragma unroll
    for (int i = 0; i < kHeld * kUnitValues; ++i) {
      largest = max(largest, magnitude_bits(values[i / kUnitValues][i % kUnitValues]));
    }
    if (batch + kBatchUnits >= end) break;
  }
  const std::uint32_t own_largest = largest;
  largest = maxima.agree(largest, local_line, local_unit);

  const int exponent = largest == 0 ? 0 : wide_scale_exponent(largest);
  LineScale& line_scale = job.packed.scales[packed_line];
  FaintDepths& faint_depths = job.packed.faint_depths[packed_line];
  if (cluster_rank() == 0 && local_unit == 0) {
    const bool has_nan = isnan(__uint_as_float(largest));
    line_scale = {exponent, largest == 0 || has_nan ? INT_MIN : 0};
    faint_depths = {INT_MAX, 0, 0, 0};
    cluster_size() == 1 ? __threadfence_block() : __threadfence();
  }
  __syncwarp();  // the fence comes before the warp's arrival
  cluster_arrive_relaxed();

  std::byte* const panels = job.packed.panels + packed_line / kPanelLines * k_tiles * kPanelBytes;
  const bool tiny = exponent < kLeastExponent;
  const float scale = power_of_two(-exponent - (tiny ? kTinyRaise : 0));
  int faint = 0;
  int faint_unit = 0;  // the last that had any
  unsigned faint_bits = 0;
  int peak = 0;
  for (;; batch -= kBatchUnits) {
    if (__builtin_expect(tiny, false)) {
#pragma unroll
      for (int i = 0; i < kHeld * kUnitValues; ++i) {
        values[i / kUnitValues][i % kUnitValues] *= power_of_two(kTinyRaise);
      }
    }
#pragma unroll
    for (int held = 0; held < kHeld; ++held) {
      const unsigned unit = batch + held * kLineThreads + local_unit;
      if (unit >= end) break;
      const unsigned here = store_unit(panels + Index{unit / kKTileUnits} * kPanelBytes +
                                           high_offset(line % kPanelLines, unit % kKTileUnits),
                                       values[held], scale);
      faint += __popc(here);
      if (here != 0) faint_unit = unit, faint_bits = here;
    }
    // A shorter line is soon searched whole, and its threads have no registers to spare.
    if (kHeld == kMostHeld &&
        __builtin_expect(own_largest == largest && faint > FaintDepths::kMost, false)) {
#pragma unroll
      for (int i = 0; i < kHeld * kUnitValues; ++i) {
        if (magnitude_bits(values[i / kUnitValues][i % kUnitValues]) != largest) continue;
        peak =
            (batch + i / kUnitValues * kLineThreads + local_unit) * kUnitValues + i % kUnitValues;
      }
    }
    if (batch == begin) break;
    load_batch(batch - kBatchUnits);
  }
  if (failures.tiles > 0) clear(failures);
  cluster_wait();  // the line's count has been started
  if (faint == 0) return;
  atomicAdd(&line_scale.faint, faint);
  if (peak > 0) atomicMax(&faint_depths.peak, peak);
  if (faint > FaintDepths::kMost) return;
  const int at = faint == 1 ? faint_unit * kUnitValues + __ffs(faint_bits) - 1 : -1;
  atomicMin(&faint_depths.least, at);
  atomicMax(&faint_depths.greatest, at);
  atomicAdd(&faint_depths.sum, at);
}

template <int kLines, int kHeld>
void launch(const Work& work, Stream stream) {
  constexpr int kLineThreads = kThreads / kLines;
  const Index units = ceil_div(work.depth, kPackedKTile) * kKTileUnits;
  const Index wanted = std::min<Index>(ceil_div(units, kHeld * kLineThreads), kMostClusterBlocks);
  const int block_units = round_up(ceil_div(units, wanted), kLineThreads);
  const unsigned cluster_blocks = ceil_div(units, block_units);
  const auto packing = [&](const Operand<float>& operand, const Packed& packed) {
    const int clusters = packed.padded_lines / kLines;
    return Packing{operand, packed, Divisor(clusters), clusters * operand.matrices(work.batch)};
  };
  const Packing a = packing(work.left, work.packed_left);
  const Packing b = packing(work.right, work.packed_right);
  const dim3 blocks((a.clusters + b.clusters) * cluster_blocks);
  // Prefetching a quarter of a wave ahead keeps memory busy while blocks agree on their scales. It
  // does not pay for operands that nearly fit in L2, nor for lines that must be read twice.
  constexpr Index kManyValues = 16 << 20;
  const bool prefetches = Index{a.clusters + b.clusters} * kLines * work.depth >= kManyValues &&
                          block_units <= kHeld * kLineThreads && cluster_blocks > 1;
  const int wave = current_gpu().multiprocessors * blocks_per_sm(kHeld) / cluster_blocks;
  const int ahead = prefetches ? wave / 4 : 0;
  launch_kernel(split_pack<kLines, kHeld>,
                Grid{.blocks = blocks, .threads = kThreads, .cluster_blocks = cluster_blocks},
                stream, Packings{{a, b}, ahead}, work.depth, block_units, work.failures);
}

}  // namespace

// Short lines leave the threads little to hold, so a block takes more of them, and an SM more
// blocks.
void launch_pack(const Work& work, Stream stream) {
  const auto launcher = work.depth <= 64     ? launch<64, 2>
                        : work.depth <= 128  ? launch<32, 2>
                        : work.depth <= 256  ? launch<32, 4>
                        : work.depth <= 4096 ? launch<kLongLines, 4>
                                             : launch<kLongLines, kMostHeld>;
  launcher(work, stream);
}

}  // namespace rungs::matmul::split
