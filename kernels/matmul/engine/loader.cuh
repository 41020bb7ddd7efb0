// Brings one operand's share of each stage into shared memory by TMA.
#pragma once

#include "common/tma.cuh"
#include "matmul/engine/feed.hpp"
#include "matmul/engine/pipeline.cuh"

namespace rungs::matmul::engine {

// This block's place among those that share an operand.
struct Share {
  int index;
  int blocks;  // a bit for each
};

// One thread's work for one operand. A small tile's step lasts only a few hundred cycles, so all
// that can be is settled outside the loop.
template <class In, int kStageBytes>
class Loader {
 public:
  // `offset` is the operand's place in a stage.
  __device__ Loader(const CUtensorMap& map, Feed feed, Share share, int offset)
      : map_(map),
        k_major_(feed.k_major),
        panels_(feed.panels),
        bytes_(feed.stage_bytes),
        line_(share.index * feed.box_lines),
        offset_(offset + line_ * kLineBytes),
        blocks_(feed.sharers > 1 ? share.blocks : 0) {}

  __device__ bool is_shared() const { return blocks_ != 0; }

  // `origin` is the tile's first row or column. `direction` along K is 1 or -1.
  template <bool kShared>
  __device__ __forceinline__ void load(Pipeline& pipeline, int origin, int first_step, int steps,
                                       int direction) const {
    int row = (k_major_ ? origin : first_step * kLine) + line_;
    int column = k_major_ ? first_step * kLine : origin;
    const int row_step = k_major_ ? 0 : direction * kLine;
    const int column_step = k_major_ ? direction * kLine : 0;
#pragma unroll 1
    do {
      unsigned char* to = pipeline.memory + pipeline.stage * kStageBytes + offset_;
      Mbarrier& landed = pipeline.barriers.full[pipeline.stage];
      pipeline.wait_until_empty();
      landed.arrive_expecting(bytes_);
#pragma unroll
      for (int panel = 0; panel < kMostPanels; ++panel) {
        if (panel > 0 && panel >= panels_) break;
        unsigned char* box = to + panel * kLine * kLineBytes;
        if constexpr (kShared) {
          tma_load_multicast(box, map_, row, column + panel * kLine, landed, blocks_);
        } else {
          tma_load(box, map_, row, column + panel * kLine, landed);
        }
      }
      pipeline.advance();
      row += row_step;
      column += column_step;
    } while (--steps > 0);
  }

 private:
  static constexpr int kLine = kLineBytes / sizeof(In);
  static constexpr int kMostPanels = sizeof(In) == 1 ? 1 : 4;

  const CUtensorMap& map_;
  bool k_major_;
  int panels_;
  int bytes_;
  int line_;
  int offset_;
  int blocks_;
};

}  // namespace rungs::matmul::engine
