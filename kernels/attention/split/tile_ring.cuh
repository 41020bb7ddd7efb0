// A ring of packed tiles in shared memory: one warp fills it by TMA, and two warpgroups read it.
#pragma once

#include "attention/split/packed.hpp"
#include "common/stage_ring.cuh"
#include "common/tma.cuh"
#include "common/warpgroup.cuh"
#include "core/fragment.hpp"
#include "core/turns.cuh"

namespace rungs::attention::f32 {

constexpr int kConsumers = 2;  // warpgroups, each with a strip
constexpr int kBlockRows = kConsumers * kStripRows;
constexpr int kBlockThreads = (1 + kConsumers) * kWarpgroupThreads;
constexpr int kProducerRegisters = 24;
constexpr int kConsumerRegisters = 240;

// Both sides count the tiles that have gone through it, as `turn`.
template <class TileType, int kStages>
class TileRing {
 public:
  __device__ void init() { ring_.init(kConsumers * kWarpgroupThreads); }

  __device__ void fill(unsigned turn, const Packed& packed, int index) {
    Mbarrier& landed = ring_.acquire(turn, sizeof(TileType) + sizeof(Notes));
    tma_load_bytes(&tiles_[turn % kStages], &packed.tile<TileType>(index), sizeof(TileType),
                   landed);
    tma_load_bytes(&notes_[turn % kStages], &packed.notes[index], sizeof(Notes), landed);
  }

  __device__ const TileType& wait_for(unsigned turn) {
    ring_.wait_until_full(turn);
    return tiles_[turn % kStages];
  }
  __device__ const Notes& notes(unsigned turn) const { return notes_[turn % kStages]; }

  // Every thread reads the notes, so each arrives for itself, which racecheck can follow.
  __device__ void release(unsigned turn) { ring_.release(turn); }

  __device__ void pass_over(unsigned turn) {
    ring_.wait_until_full(turn);
    release(turn);
  }

 private:
  TileType tiles_[kStages];
  Notes notes_[kStages];
  StageRing<kStages> ring_;
};

// The warpgroups start their scores in turn, so that one's softmax meets the other's products.
using Turns = core::Turns<>;

// For a pair of tiles that only the other warpgroup needs.
template <class Ring>
__device__ void sit_out(const Turns& turns, Ring& ring, unsigned turn) {
  turns.wait();
  turns.hand_over();
  ring.pass_over(turn);
  ring.pass_over(turn + 1);
}

}  // namespace rungs::attention::f32
