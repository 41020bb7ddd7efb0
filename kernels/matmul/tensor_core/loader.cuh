// Brings one operand's share of each stage into shared memory by TMA.
#pragma once

#include "common/tma.cuh"
#include "matmul/tensor_core/feed.hpp"
#include "matmul/tensor_core/pipeline.cuh"

namespace rungs::matmul::tensor_core {

// This block's place among those that multicast an operand.
struct Share {
  int index;
  int blocks;  // a bit for each
};

// One thread's work for one operand. A small tile's step lasts only a few hundred cycles, so all
// that can be is settled outside the loop.
template <class In, bool kLargeStages>
class Loader {
 public:
  // `offset` is the operand's place in a stage.
  __device__ Loader(Share share, int stage_bytes, int offset, bool keeps_a_beat)
      : share_(share),
        stage_bytes_(stage_bytes),
        operand_offset_(offset),
        keeps_a_beat_(keeps_a_beat) {}

  // Chooses the boxes of the loads that follow.
  __device__ void aim(const CUtensorMap& map, const Feed& feed, int batch) {
    batch_ = batch;
    map_ = &map;
    k_major_ = feed.k_major;
    panels_ = feed.panels;
    bytes_ = feed.stage_bytes;
    own_row_ = share_.index * feed.box_rows;
    offset_ = operand_offset_ + own_row_ * kKTileBytes;
  }

  // `origin` is the tile's first row or column. `direction` along K is 1 or -1.
  template <bool kMulticasts>
  __device__ __forceinline__ void load(Pipeline& pipeline, int origin, int first_k_tile, int steps,
                                       int direction) {
    int row = (k_major_ ? origin : first_k_tile * kKTile) + own_row_;
    int column = k_major_ ? first_k_tile * kKTile : origin;
    const int row_step = k_major_ ? 0 : direction * kKTile;
    const int column_step = k_major_ ? direction * kKTile : 0;
#pragma unroll 1
    do {
      ask<kMulticasts>(pipeline, row, column);
      pipeline.advance();
      row += row_step;
      column += column_step;
    } while (--steps > 0);
  }

 private:
  static constexpr int kKTile = kKTileBytes / sizeof(In);
  static constexpr int kMostPanels = sizeof(In) == 1 ? 1 : 4;
  static constexpr int kFirstSteps = 3;
  // The cycles that the tensor cores take for a step of the largest tile.
  static constexpr unsigned kBeat = 1024;

  template <bool kMulticasts>
  __device__ __forceinline__ void ask(Pipeline& pipeline, int row, int column) {
    unsigned char* to = pipeline.memory + pipeline.stage * stage_bytes_ + offset_;
    Mbarrier& landed = pipeline.barriers.ring.acquire_asleep(pipeline);
    if (kLargeStages && keeps_a_beat_ && first_steps_done_ == kFirstSteps) wait_for_the_beat();
    landed.arrive_expecting(bytes_);
#pragma unroll
    for (int panel = 0; panel < kMostPanels; ++panel) {
      if (panel > 0 && panel >= panels_) break;
      unsigned char* box = to + panel * kKTile * kKTileBytes;
      if constexpr (kMulticasts) {
        tma_load_multicast(box, *map_, {batch_, row, column + panel * kKTile}, landed,
                           share_.blocks);
      } else {
        tma_load(box, *map_, {batch_, row, column + panel * kKTile}, landed);
      }
    }
    // An operand of one box would ask for all its stages before one of many had asked for its
    // first. So the two loaders take the first steps together.
    if (kLargeStages && first_steps_done_ < kFirstSteps) {
      pipeline.barriers.asked.arrive();
      pipeline.barriers.asked.wait(first_steps_done_++ % 2);
    }
  }

  // The multiprocessors of a group count the same clock. If they ask for the same bytes on the same
  // beat, L2 reads them once for them all, and the power that this saves raises the clock.
  __device__ static void wait_for_the_beat() {
    const auto beat = [] { return static_cast<unsigned>(clock()) / kBeat; };
    for (const unsigned now = beat(); beat() == now;) {
    }
  }

  Share share_;
  int stage_bytes_;
  int operand_offset_;
  bool keeps_a_beat_;
  const CUtensorMap* map_ = nullptr;
  bool k_major_ = false;
  int batch_ = 0;
  int panels_ = 0;
  int bytes_ = 0;
  int own_row_ = 0;
  int offset_ = 0;
  int first_steps_done_ = 0;
};

}  // namespace rungs::matmul::tensor_core
