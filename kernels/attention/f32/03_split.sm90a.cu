// Split attention: both products on tensor cores, each as three products of FP16 parts.
//
// Before: CUDA cores did every multiplication.
// Change: keys and values are packed once, as high and low parts. A warpgroup splits its queries
//         and weights in registers. A strip that the parts cannot carry is redone from TF32.
// Watch:  the tensor pipe works, but waits while its own threads copy and exponentiate.
#include "attention/split/query_strip.cuh"
#include "common/launch.cuh"
#include "common/tma.cuh"

namespace rungs::attention::f32 {
namespace {

constexpr int kKeys = kStripRows;

template <int kWidth>
struct Shared {
  Tile<kKeys, kWidth> keys;
  Tile<kKeys, kWidth> values;
  Notes value_notes;
};

template <class T>
__device__ void copy_to_shared(T& to, const T& from) {
  constexpr int kCount = sizeof(T) / sizeof(uint4);
  static_assert(kCount % kWarpgroupThreads == 0);
  uint4* const own_to = reinterpret_cast<uint4*>(&to) + fresh_thread_index();
  const uint4* const own_from = reinterpret_cast<const uint4*>(&from) + fresh_thread_index();
#pragma unroll 8
  for (int i = 0; i < kCount; i += kWarpgroupThreads) own_to[i] = __ldg(own_from + i);
}

// The pack writes only the largest scale and an entry for each channel.
template <int kWidth>
__device__ void copy_notes(Notes& to, const Notes& from) {
  static_assert(kWidth <= kWarpgroupThreads);
  const unsigned thread = fresh_thread_index();
  if (thread < kWidth) to.entries[thread] = __ldg(&from.entries[thread]);
  if (thread == 0) to.largest_scale = __ldg(&from.largest_scale);
}

template <int kWidth>
__global__ void __launch_bounds__(kWarpgroupThreads)
    split(const __grid_constant__ Args args, const __grid_constant__ ForwardSpace space) {
  using Queries = QueryStrip<kKeys, kWidth>;
  auto& shared = *dynamic_shared<Shared<kWidth>>();
  const Strip own = query_strips(args)[blockIdx.x];
  Queries queries(args, own);
  int tile = space.key.index_of(own.batch, own.head / args.group_size());
  for (int first = 0; first < keys_seen(args, own.first + kStripRows - 1); first += kKeys, ++tile) {
    copy_to_shared(shared.keys, space.key.tile<typename Queries::KeyTile>(tile));
    copy_to_shared(shared.values, space.value.tile<typename Queries::KeyTile>(tile));
    copy_notes<kWidth>(shared.value_notes, space.value.notes[tile]);
    fence_async_proxy();
    __syncthreads();  // both tiles are there before the tensor cores read them
    typename Queries::Scores scores;
    typename Queries::Weights weights;
    queries.start_scores(scores, shared.keys);
    queries.weigh(weights, scores, args, space.key.notes[tile], first);
    queries.add_values(weights, shared.values, shared.value_notes);
    __syncthreads();  // all have read them before they are overwritten
  }
  queries.store(args, space.doubts);
}

template <int kWidth>
void launch_width(const Args& args, const ForwardSpace& space, Stream stream) {
  const unsigned strips = query_strips(args).count();
  launch_kernel(split<kWidth>, {strips, kWarpgroupThreads, sizeof(Shared<kWidth>)}, stream, args,
                space);
}

void launch(const Args& args, Stream stream) {
  const ForwardSpace space(args, kKeys);
  launch_pack(args, space, stream);
  (is_narrow(args) ? launch_width<kNarrowHead> : launch_width<kWideHead>)(args, space, stream);
  launch_redo(args, space.doubts, nullptr, stream);
}

const char* declines(const Args& args) {
  return args.backward ? "has no backward pass" : declines_split(args);
}

std::size_t workspace_bytes(const Args& args) { return ForwardSpace(args, kKeys).bytes; }

}  // namespace

extern const Rung split_rung{
    .launch = launch, .declines = declines, .workspace_bytes = workspace_bytes};

}  // namespace rungs::attention::f32
