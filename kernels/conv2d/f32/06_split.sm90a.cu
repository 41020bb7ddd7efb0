// Split convolution: FP32 accuracy from tensor cores, with each operand in two TF32 parts.
//
// Before: every product was an FFMA, and the CUDA cores were the limit.
// Change: x * w = low * high + high * low + high * high, as three wgmma. The weights are split
//         beforehand. The image is split in registers as it is gathered, so it keeps its layout
//         and is read once. An output that comes out as Inf or NaN is redone in FP64.
// Watch:  the tensor pipe does the arithmetic; the error stays at or below that of FP32.
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "conv2d/result.cuh"
#include "conv2d/slow_path.cuh"
#include "core/reduce.cuh"
#include "core/split_float.cuh"
#include "core/three_products.cuh"

namespace rungs::conv2d::f32 {
namespace {

using namespace core;

constexpr int kStages = 4;

// One K tile of a tile of filters, swizzled. The workspace holds it just as shared memory does.
template <int kFilters>
struct WeightParts {
  std::uint32_t high[kFilters * kKTile];
  std::uint32_t low[kFilters * kKTile];
};

template <int kFilters>
struct Shared {
  WeightParts<kFilters> weights[kStages];
  KTileTaps taps[kStages];
  KTileTaps first_taps;  // let the first gather start before the weights have been split
  StageRing<kStages> ring;
};

// A block for each WeightParts.
template <int kFilters>
__global__ void split_weights(Result result, Divisor k_tiles, WeightParts<kFilters>* parts) {
  let_next_grid_start();
  const Layer& layer = result.layer;
  const int first = threadIdx.x * kVector;
  const int column = blockIdx.x / k_tiles * kFilters + first / kKTile;
  const Filters filters = result.filters(column);
  const int term = blockIdx.x % k_tiles * kKTile + first % kKTile;
  const float* source = layer.weights + Index{filters.first} * layer.terms + term;
  Parts of[kVector];
  bool finite = true;
#pragma unroll
  for (int i = 0; i < kVector; ++i) {
    const float weight = filters.count > 0 && term + i < layer.terms ? source[i] : 0.0F;
    of[i] = lift_and_split(weight);
    finite &= isfinite(weight);
  }
  finite = __all_sync(kAllLanes, finite);
  if (lane_index() == 0) *result.not_finite_at(blockIdx.x % k_tiles, column) = !finite;
  const int at = swizzled(first * sizeof(float)) / sizeof(float);
  *reinterpret_cast<uint4*>(parts[blockIdx.x].high + at) = {of[0].high, of[1].high, of[2].high,
                                                            of[3].high};
  *reinterpret_cast<uint4*>(parts[blockIdx.x].low + at) = {of[0].low, of[1].low, of[2].low,
                                                           of[3].low};
}

// One warp keeps the ring full.
template <int kFilters>
__device__ void produce(const Im2col& layer, const Schedule& schedule,
                        const WeightParts<kFilters>* parts, Shared<kFilters>& shared) {
  unsigned turn = 0;
  for (int index = blockIdx.x; index < schedule.jobs; index += gridDim.x) {
    const Job job = schedule.job_without_stream_k<true>(index);
    const auto* own = parts + Index{job.corner.column / kFilters} * schedule.k_tiles.value();
    wait_for_previous_grid();
    for (int k_tile = job.first_k_tile; k_tile < job.first_k_tile + job.k_tiles; ++k_tile, ++turn) {
      Mbarrier& full = shared.ring.acquire(turn);
      shared.taps[turn % kStages].fill(layer, k_tile);
      if (elect_one()) {
        full.arrive_expecting(sizeof(*parts));
        tma_load_bytes(&shared.weights[turn % kStages], &own[k_tile], sizeof(*parts), full);
      } else {
        full.arrive();
      }
    }
  }
}

// A warpgroup gathers one K tile ahead of its products, across the ends of jobs too.
template <int kFilters>
__device__ void consume(const Result& result, const Schedule& schedule, void* slots,
                        Shared<kFilters>& shared) {
  const int top = threadIdx.x / kLanes * kSquareSide;
  const auto windows_of = [&](const Job& job) { return result.windows(Fragment::at(job, top)); };
  // The widest tile's two warpgroups would leave the tensor cores idle if they gathered before they
  // started their products.
  constexpr bool kGathersLate = kFilters == 128;
  Job next = schedule.job_without_stream_k<true>(blockIdx.x);
  Windows windows = windows_of(next);
  float gathered[kGathered];
  unsigned turn = 0;
  // Behind a shuffle it stays in a register, and is not read from a slow special one in every turn.
  const auto place_in_quad = [] { return __shfl_sync(kAllLanes, threadIdx.x % 4, lane_index()); };
  int in_quad = place_in_quad();
  const auto gather = [&](const KTileTaps& taps) {
#pragma unroll
    for (int run = 0; run < kSlices; ++run) {
      windows.gather(taps.of_run(run, in_quad), run, gathered);
    }
  };
  gather(shared.first_taps);
  shared.ring.wait_until_full(turn);

  for (int index = blockIdx.x; index < schedule.jobs; index += gridDim.x) {
    const Job job = next;
    const int next_index = index + gridDim.x;
    next = schedule.job_without_stream_k<true>(next_index);
    const Windows next_windows = windows_of(next);
    float totals[kFilters / 2] = {};
    for (int left = job.k_tiles; left > 0; --left, ++turn) {
      const bool last = left == 1 && next_index >= schedule.jobs;
      if (left == 1) windows = next_windows;
      if (last) windows.close();
      const unsigned next_turn = last ? turn : turn + 1;
      if (!kGathersLate) shared.ring.wait_until_full(next_turn);

      HeldParts pixels;
#pragma unroll
      for (int i = 0; i < kGathered; ++i) {
        const Parts parts = lift_and_split(gathered[i]);
        pixels.set(i, parts.high, parts.low);
      }
      if (!kGathersLate) gather(shared.taps[next_turn % kStages]);
      const SharedParts<32, sizeof(WeightParts<kFilters>::high)> weights{
          k_major_descriptor(shared_address(&shared.weights[turn % kStages]))};
      add_three_products<float>(
          totals, pixels, weights, [&] { shared.ring.release(turn); }, kUnliftProduct,
          [&] {
            if (!kGathersLate) return;
            shared.ring.wait_until_full(next_turn);
            gather(shared.taps[next_turn % kStages]);
          });
    }
    const Fragment fragment = Fragment::at(job, top);
    if (job.whole()) {
      result.store(totals, fragment);
    } else {
      store_part(totals, slots, schedule.order.tile, job.slot, {top, 0}, fragment, result.extent());
    }
    if (surely_finite(totals)) continue;
    mend(totals, result, {schedule, slots, index, 0});
    const int again = afresh(index) + gridDim.x;
    if (again >= schedule.jobs) return;
    // The slow path needs the registers of what was gathered ahead.
    windows = windows_of(next = schedule.job_without_stream_k<true>(again));
    in_quad = place_in_quad();
    gather(shared.taps[turn % kStages]);
  }
}

template <int kWarpgroups, int kFilters>
__global__ void __launch_bounds__((kWarpgroups + 1) * kWarpgroupThreads, 1)
    split(Result result, Schedule schedule, const WeightParts<kFilters>* parts, void* slots) {
  auto& shared = *dynamic_shared<Shared<kFilters>>();
  if (threadIdx.x == 0) shared.ring.init(kWarpgroups * kWarpgroupThreads, kKTile);
  if (warp_index() == 1) {
    shared.first_taps.fill(result.layer,
                           schedule.job_without_stream_k<true>(blockIdx.x).first_k_tile);
  }
  __syncthreads();  // the ring and the first taps are ready
  let_next_grid_start();

  if (warpgroup_index() == kWarpgroups) {
    shrink_registers<32>();
    if (threadIdx.x % kWarpgroupThreads < kLanes) produce(result.layer, schedule, parts, shared);
  } else {
    grow_registers<kWarpgroups == 2 ? 232 : 160>();
    consume<kFilters>(result, schedule, slots, shared);
  }
}

const char* declines(const Args& args) {
  const Shape& shape = args.shape;
  if (Index{shape.filter.height} + shape.filter.width > kMostRowsAndColumns) {
    return "the filter's height and width add up to more than 31";
  }
  const bool few_groups = shape.filters + Index{shape.groups} * 128 <= INT_MAX;
  return few_groups ? declines_long_offsets(args) : "there are too many groups";
}

class Method : public SplitPlanner {
 public:
  using Args = f32::Args;
  static constexpr unsigned kFeatures = 0;

  Method(const Args& args, const Gpu& gpu) : SplitPlanner(args, gpu), args_(args) {}

  const char* refusal(const Plan& plan) const {
    if (declines(args_)) return declines(args_);
    return suits(plan) ? nullptr : "the rung would not consider it for this shape";
  }

  void launch(const Plan& plan, Stream stream) const {
    if (plan.tile.columns == 128) return launch_tiles<2, 128>(plan, stream);
    plan.tile.columns == 64 ? launch_tiles<3, 64>(plan, stream) : launch_tiles<3, 32>(plan, stream);
  }

 private:
  template <int kWarpgroups, int kFilters>
  void launch_tiles(const Plan& plan, Stream stream) const {
    const Schedule cut = schedule(plan);
    auto* parts = static_cast<WeightParts<kFilters>*>(args_.workspace);
    char* slots = static_cast<char*>(args_.workspace) + weight_bytes(plan);
    const Result result{layer_,
                        Divisor(group_columns(plan)),
                        {Divisor(layer_.dilation.height), Divisor(layer_.dilation.width)},
                        reinterpret_cast<bool*>(slots + cut.slot_bytes())};
    launch_kernel(split_weights<kFilters>,
                  {dim3(cut.order.across * k_tiles()), dim3(kFilters * kKTile / kVector)}, stream,
                  result, cut.k_tiles, parts);
    launch_kernel(split<kWarpgroups, kFilters>,
                  Grid{.blocks = dim3(cut.workers),
                       .threads = dim3((kWarpgroups + 1) * kWarpgroupThreads),
                       .shared_bytes = sizeof(Shared<kFilters>),
                       .overlaps_previous = true},
                  stream, result, cut, parts, slots);
    launch_reduction<true>(slots, cut, InFragments{}, result, stream);
  }

  const Args& args_;
};

}  // namespace

extern const Rung split_rung = Planned<Method>::rung(declines);

}  // namespace rungs::conv2d::f32
