// Fetches what the epilogue adds to a warp's 16-bit results, while their sums are still forming.
//
// The old C comes by TMA through the buffers that its results will leave by, in up to two rounds.
// The first round waits in the registers that the last tile's results have left.
#pragma once

#include "matmul/tensor_core/store_staged.cuh"

namespace rungs::matmul::tensor_core {

// The word of the lane that has this one's place in the `quad`-th four lanes.
__device__ inline std::uint32_t from_quad(std::uint32_t word, int quad) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x31F, -1;" : "+r"(word) : "r"(4 * quad));
  return word;
}

template <class Out, int kColumns, int kBuffers>
class StagedAddends : public StagedStore<Out, kColumns, kBuffers> {
  using Store = StagedStore<Out, kColumns, kBuffers>;
  using Sums = float[kColumns / 2];
  using Store::kBoxColumns, Store::kBoxes, Store::kPerBox, Store::start_of;
  using Store::output_, Store::maps_, Store::buffers_, Store::packed_;

 public:
  __device__ StagedAddends(const Store& store, Mbarrier& landed) : Store(store), landed_(landed) {}

  // The lanes share the tile's bias among them.
  __device__ __forceinline__ void load_bias(int left) {
    if (!output_.epilogue.bias) return;
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      const int across = min(box * kBoxColumns + 2 * lane_index(), output_.columns - 2 - left);
      bias_[box] = *reinterpret_cast<const std::uint32_t*>(output_.epilogue.bias + left + across);
    }
  }

  // `finish` makes up for any of the next three calls that was not made.
  __device__ __forceinline__ void prefetch_old(BatchCorner corner) const {
    if (elect_one()) {
#pragma unroll
      for (int box = 0; box < kBoxes; ++box) tma_prefetch(maps_.full, place_of(box, corner));
    }
    __syncwarp();
  }

  // The last tile's results must have been drained.
  __device__ __forceinline__ void ask_for_old(BatchCorner corner) {
    if (rounds_ == 0) {
      if (elect_one()) landed_.init(1);
      __syncwarp();
    }
    tma_store_wait<0>();
    ask<0>(corner);
    progress_ = asked;
  }

  __device__ __forceinline__ void take_old(BatchCorner corner) {
    read<0>();
    if constexpr (kBoxes > kBuffers) ask<kBuffers>(corner);
    progress_ = taken;
  }

  enum Progress { none, asked, taken };
  __device__ Progress progress() const { return progress_; }

  // Applies the rest of the epilogue to scaled sums, and takes them or stores them `at_once`.
  // Unless the calls came kBetweenSteps, the old C has been asked for, and no more.
  template <bool kBetweenSteps>
  __device__ __forceinline__ void finish(Sums& sums, BatchCorner corner, bool at_once) {
    const Epilogue<Out>& epilogue = output_.epilogue;
    if (epilogue.beta != 0) {
      if constexpr (kBetweenSteps) {
        if (progress_ == none) ask_for_old(corner);
        if (progress_ != taken) take_old(corner);
      } else {
        read<0>();
      }
      add_round<0>(sums, epilogue.beta);
      if constexpr (kBoxes > kBuffers) {
        if constexpr (!kBetweenSteps) ask<kBuffers>(corner);
        read<kBuffers>();
        add_round<kBuffers>(sums, epilogue.beta);
      }
      progress_ = none;
    }
    if (!epilogue.bias && epilogue.activation == Activation::none) {
      return at_once ? Store::store_now(sums, 1, corner) : Store::take(sums, corner);
    }
    // In one pass, the wait for GELU's tanh hides the rest.
    with_activation(epilogue, [&](auto activate) {
#pragma unroll
      for (int box = 0; box < kBoxes; ++box) {
        constexpr std::uint32_t kMinusZeros = 0x80008000;
        const std::uint32_t held = epilogue.bias ? bias_[box] : kMinusZeros;
#pragma unroll
        for (int i = box * kPerBox; i < std::min((box + 1) * kPerBox, kColumns / 4); i += 2) {
          const float2 bias = unpack<Out>(from_quad(held, i % kPerBox / 2));
#pragma unroll
          for (int j = i; j < i + 2; ++j) {
            packed_[j] =
                pack<Out>(activate(sums[2 * j] + bias.x), activate(sums[2 * j + 1] + bias.y));
          }
        }
        if (at_once) {
          unsigned char* buffer = Store::free_buffer();
          Store::write_box(buffer, packed_ + start_of(box) / 4);
          Store::send(buffer, place_of(box, corner));
        }
      }
    });
    if (!at_once) Store::aim(corner);
  }

 private:
  static_assert(kBoxes <= 2 * kBuffers);

  template <int kFirst>
  static constexpr int kInRound = std::min(kBuffers, kBoxes - kFirst);

  __device__ static BatchCorner place_of(int box, BatchCorner corner) {
    return {corner.batch, corner.row, corner.column + start_of(box)};
  }

  template <int kFirst>
  __device__ __forceinline__ void ask(BatchCorner corner) {
    fence_async_proxy();
    __syncwarp();  // the buffers are free
    if (elect_one()) {
      landed_.arrive_expecting(kInRound<kFirst> * kBoxRows * kBoxColumns * sizeof(Out));
#pragma unroll
      for (int i = 0; i < kInRound<kFirst>; ++i) {
        tma_load(buffers_ + i * kBoxBytes, maps_.full, place_of(kFirst + i, corner), landed_);
      }
    }
    __syncwarp();
  }

  template <int kFirst>
  __device__ __forceinline__ void read() {
    landed_.wait(rounds_++ % 2);
#pragma unroll
    for (int i = 0; i < kInRound<kFirst> * kPerBox; i += 4) {
      std::uint32_t four[4];
      load_matrices(four, Store::square_in(buffers_ + i / kPerBox * kBoxBytes, i % kPerBox));
#pragma unroll
      for (int j = 0; j < 4; ++j) packed_[i + j] = four[j];
    }
  }

  template <int kFirst>
  __device__ __forceinline__ void add_round(Sums& sums, float beta) {
#pragma unroll
    for (int i = 0; i < kInRound<kFirst> * kPerBox; ++i) {
      const int box = kFirst + i / kPerBox;
      const int pair = start_of(box) / 4 + i % kPerBox;
      if (pair < box * kPerBox) continue;  // where two boxes overlap
      const float2 old = unpack<Out>(packed_[i]);
      sums[2 * pair] += beta * old.x;
      sums[2 * pair + 1] += beta * old.y;
    }
  }

  Mbarrier& landed_;
  unsigned rounds_ = 0;  // of all tiles
  Progress progress_ = none;
  std::uint32_t bias_[kBoxes];
};

}  // namespace rungs::matmul::tensor_core
