// Each line of the matrix is read by a team of threads, with many loads in flight; the vector comes
// from L1. The fewer the lines, the larger the team, and a few long lines are also cut into slices.
#include "matmul/cuda_core/kernels.hpp"
#include "matmul/cuda_core/sixteen_bits.cuh"

namespace rungs::matmul::cuda_core {
namespace {

using namespace core;

constexpr int kMostThreads = 512;
constexpr int kWideInFlight = 8;
constexpr int kSinglesInFlight = 16;

struct Plan {
  int team;  // threads that share a line; a power of two
  int block_lines;
  int slices;
  int slice_depth;
  Divisor line_blocks{1};  // of one matrix
  Divisor vectors{1};
  Divisor neighbours{1};  // threads: a team if lines run along K, or else one for each line
  Divisor runs{1};        // of 16-bit elements, that cover the block's lines wherever they start
};

__device__ float dot(float a, float b) { return a * b; }
__device__ double dot(double a, double b) { return a * b; }
__device__ double dot(double2 a, double2 b) { return a.x * b.x + a.y * b.y; }
__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + (a.z * b.z + a.w * b.w); }

template <class Half>
__device__ float dot(Half a, Half b) {
  return float(a) * float(b);
}

// The second launch's operands are the first one's sums.
template <class Result>
struct FromPartials {
  using In = float;
  using Out = Result;
};

// Sums the terms member, member + team, and so on below `count`. Each batch starts from zero, which
// keeps the chain of roundings short.
template <int kBatch, class Load>
__device__ auto share_of_sum(const Load* line, Index line_stride, const Load* vector,
                             Index vector_stride, int member, int team, int count) {
  line += member * line_stride;
  vector += member * vector_stride;
  using Sum = decltype(dot(*line, *vector));
  Sum total = 0;
  for (int left = count - member; left > 0; left -= kBatch * team) {
    Load loaded[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i, line += team * line_stride) {
      loaded[i] = i * team < left ? *line : Load{};
    }
    Sum sum = 0;
#pragma unroll
    for (int i = 0; i < kBatch; ++i, vector += team * vector_stride) {
      sum += dot(loaded[i], i * team < left ? *vector : Load{});
    }
    total += sum;
  }
  return total;
}

// The grid's x counts the vectors, the blocks of lines and the products; its y is the slice. With
// slices, the sums go to `partials`, after a 1 that lets this same kernel add them up.
template <class Type, class T = typename Type::In, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kMostThreads, 2)
    matrix_vector(const __grid_constant__ Product<Type> product, Plan plan, Sum* partials) {
  __shared__ Sum sums[kMostThreads];
  // Neighbouring threads read neighbouring addresses, whichever way the matrix is stored.
  const bool along = product.left.k_major();
  const int near = threadIdx.x % plan.neighbours;
  const int far = threadIdx.x / plan.neighbours;
  const int member = along ? near : far;
  const int local_line = along ? far : near;
  const int line_block = blockIdx.x / plan.vectors;
  const int batch = line_block / plan.line_blocks;
  const Index row = Index{line_block % plan.line_blocks} * plan.block_lines + local_line;
  const int column = blockIdx.x % plan.vectors;
  const int start = blockIdx.y * plan.slice_depth;
  const int left = row < product.left.lines ? product.depth - start : 0;
  const int count = left < plan.slice_depth ? left : plan.slice_depth;

  const T* const line = product.left.at(batch, row, start);
  const T* const vector = product.right.at(batch, column, start);
  const bool contiguous = along && product.right.k_major();
  const auto by_element = [&] {
    return share_of_sum<kSinglesInFlight>(line, product.left.depth_stride, vector,
                                          product.right.depth_stride, member, plan.team, count);
  };
  if constexpr (sizeof(T) == 2) {
    if (!along && product.left.lines >= kRun) {
      // Runs would reach outside the first and the last stored row, so two members take those.
      const bool has_end = member < min(2, count);
      const Index end = member * Index{count - 1};
      const T value = has_end ? line[end * product.left.depth_stride] : T{};
      const T factor = has_end ? vector[end * product.right.depth_stride] : T{};
      const float inner = share_across<kMostThreads>(line - local_line, product.left.depth_stride,
                                                     product.left.lines - (row - local_line),
                                                     plan.runs, vector, product.right.depth_stride,
                                                     min(product.depth - start, plan.slice_depth));
      sums[threadIdx.x] = inner + dot(value, factor);
    } else {
      sums[threadIdx.x] =
          contiguous ? share_along(line, vector, member, plan.team, count) : by_element();
    }
  } else {
    using Wide = std::conditional_t<std::is_same_v<T, float>, float4, double2>;
    constexpr int kWide = sizeof(Wide) / sizeof(T);
    const bool is_wide = contiguous && count % kWide == 0 && is_aligned(line, sizeof(Wide)) &&
                         is_aligned(vector, sizeof(Wide));
    sums[threadIdx.x] = is_wide
                            ? share_of_sum<kWideInFlight>(reinterpret_cast<const Wide*>(line), 1,
                                                          reinterpret_cast<const Wide*>(vector), 1,
                                                          member, plan.team, count / kWide)
                            : by_element();
  }
  const int member_stride = along ? 1 : plan.block_lines;
  for (int half = plan.team / 2; half > 0; half /= 2) {
    __syncthreads();  // the sums of the level before are written
    if (member < half) sums[threadIdx.x] += sums[threadIdx.x + half * member_stride];
  }
  if (member != 0 || row >= product.left.lines) return;
  if (plan.slices == 1) {
    auto output = product.output;
    Run run{batch, static_cast<int>(row), column};
    if (output.transposed != output.is_transposed()) {  // only FP32's epilogue stores a transpose
      std::swap(output.rows, output.columns);
      std::swap(run.row, run.column);
    }
    finish({sums[threadIdx.x]}, output, output.epilogue.alpha, run);
    return;
  }
  partials[1 + row * plan.slices + blockIdx.y] = sums[threadIdx.x];
  if (row == 0 && blockIdx.y == 0) partials[0] = 1;
}

int power_of_two_above(Index count) { return std::bit_ceil(static_cast<unsigned>(count)); }

template <class Type>
Plan make_plan(const Product<Type>& product, bool may_slice) {
  constexpr bool kInRuns = sizeof(typename Type::In) == 2;
  constexpr int kWarp = 32;
  constexpr int kFewestThreads = 128;
  // Terms for one thread that take longer than a second launch.
  constexpr int kLongShare = kInRuns ? 192 : 128;
  constexpr int kMostSlices = 1024;
  const bool along = product.left.k_major();
  const Index busy = kInRuns && !along ? 1 << 16 : 1 << 17;  // threads that keep memory busy
  const Index lines = Index{product.left.lines} * product.right.lines * product.batch;
  // Lines side by side: a sector of FP32, or four runs. A small matrix fills the card with fewer.
  const int fewest_runs = lines > 2048 || product.depth > 8192 ? 4 : lines > 512 ? 2 : 1;
  const int fewest_across = kInRuns ? fewest_runs * kRun : 8;
  const Index wanted = std::max<Index>(busy / lines, !along ? 1 : kInRuns ? kRun : kWarp);
  const Index useful = ceil_div(product.depth, !along    ? kSinglesInFlight
                                               : kInRuns ? 4 * kRun
                                                         : 2 * 4);
  const Index largest = along ? kMostThreads : kMostThreads / fewest_across;
  const int team =
      std::max(kInRuns ? 4 : 1, power_of_two_above(std::min({wanted, useful, largest})));
  const int block_lines = std::max(team, along ? kFewestThreads : kMostThreads) / team;

  const Index share = ceil_div(product.depth, team);
  const Index threads = round_up(product.left.lines, block_lines) * team;
  if (!may_slice || lines > product.left.lines || share < kLongShare || 2 * threads > busy) {
    return {team, block_lines, 1, product.depth};
  }
  const Index slices = std::min<Index>({busy / threads, share / kSinglesInFlight, kMostSlices});
  const int depth = round_up(ceil_div(product.depth, slices), kWarp);
  return {team, block_lines, static_cast<int>(ceil_div(product.depth, depth)), depth};
}

template <class Type>
void launch(const Product<Type>& product, SumOf<typename Type::In>* partials, Stream stream) {
  Plan plan = make_plan(product, partials != nullptr);
  plan.line_blocks = Divisor(ceil_div(product.left.lines, plan.block_lines));
  plan.vectors = Divisor(product.right.lines);
  plan.neighbours = Divisor(product.left.k_major() ? plan.team : plan.block_lines);
  plan.runs = Divisor(plan.block_lines / kRun + 1);
  const dim3 blocks(Index{product.batch} * plan.line_blocks.value() * product.right.lines,
                    plan.slices);
  launch_kernel(matrix_vector<Type>, Grid{blocks, dim3(plan.team * plan.block_lines)}, stream,
                product, plan, partials);
  if (plan.slices == 1) return;
  using Out = typename Type::Out;
  using Second = std::conditional_t<sizeof(Out) == 2, FromPartials<Out>, Type>;
  launch<Second>({{partials + 1, plan.slices, 1, 0, product.left.lines},
                  {partials, 0, 0, 0, 1},
                  plan.slices,
                  1,
                  product.output},
                 nullptr, stream);
}

template <class Type, class Args = Arguments<Type>, class Sum = SumOf<typename Type::In>>
constexpr Rung<Args> kRung{
    .launch =
        [](const Args& args, Stream stream) {
          const Product<Type> product = product_of(args);
          if (launch_if_no_product(product, stream)) return;
          launch(product.upright(), static_cast<Sum*>(args.workspace), stream);
        },
    .declines = [](const Args& args) -> const char* {
      return std::min(args.m, args.n) <= kMostVectors ? nullptr : "needs a very small M or N";
    },
    .workspace_bytes = [](const Args& args) -> std::size_t {
      const Index slices = make_plan(product_of(args).upright(), true).slices;
      return slices == 1 ? 0 : sizeof(Sum) * (1 + slices * std::max(args.m, args.n));
    },
    .features = kBatch | kBias | kActivation};

}  // namespace

const f32::Rung kMatrixVector = kRung<F32>;
const f64::Rung kMatrixVectorF64 = kRung<F64>;
const tf32::Rung kMatrixVectorTf32 = kRung<Tf32>;
const bf16::Rung kMatrixVectorBf16 = kRung<Bf16>;
const f16::Rung kMatrixVectorF16 = kRung<F16>;

}  // namespace rungs::matmul::cuda_core
