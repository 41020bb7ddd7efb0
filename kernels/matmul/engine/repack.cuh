// Copies operands that TMA cannot address into the workspace, with every row aligned (sm_90).
#pragma once

#include <bit>

#include "common/divisor.hpp"
#include "common/grid_dependency.cuh"
#include "common/launch.cuh"
#include "matmul/engine/chunk.cuh"

namespace rungs::matmul::engine {

// A thread writes one 16-byte chunk in each of a few rows.
constexpr int kRepackThreads = 256;
constexpr int kRepackRowsPerThread = 4;

// The default copies nothing.
template <class Word>
struct Repacking {
  static constexpr int kChunk = kChunkBytes / sizeof(Word);

  const Word* from = nullptr;
  Index row_stride = 0;
  Index column_stride = 0;  // other than 1, the copy is a transposition
  int rows = 0;
  int columns = 0;
  Word* to = nullptr;

  // Long rows start on a line of the cache, so that TMA fetches no line for half of it.
  RUNGS_HOST_DEVICE constexpr Index leading() const {
    return round_up(columns, columns > 8 * kChunk ? 8 * kChunk : kChunk);
  }
  constexpr std::size_t bytes() const { return round_up(rows * leading() * sizeof(Word), 256); }
};

template <class Word>
struct RepackGrid {
  Repacking<Word> copy;
  int lanes_log2;  // of the threads side by side in a row
  Divisor blocks_across;
  int blocks;
};

template <class Word>
RepackGrid<Word> repack_grid(const Repacking<Word>& copy) {
  const Index chunks = std::max<Index>(1, ceil_div(copy.columns, copy.kChunk));
  const unsigned lanes = std::min<Index>(chunks, copy.column_stride == 1 ? 32 : 4);
  const int lanes_log2 = std::bit_width(lanes - 1);
  const int across = ceil_div(chunks, 1 << lanes_log2);
  const int down = ceil_div(copy.rows, (kRepackThreads >> lanes_log2) * kRepackRowsPerThread);
  return {copy, lanes_log2, Divisor(across), across * down};
}

template <class Word>
__device__ void repack_block(const RepackGrid<Word>& grid, int block) {
  const Repacking<Word>& copy = grid.copy;
  constexpr int kChunk = Repacking<Word>::kChunk;
  const int down = block / grid.blocks_across;
  const int across = block % grid.blocks_across;
  const int row_step = kRepackThreads >> grid.lanes_log2;
  const Index first_row = down * row_step * kRepackRowsPerThread + (threadIdx.x >> grid.lanes_log2);
  const int lane = threadIdx.x & ((1 << grid.lanes_log2) - 1);
  const Index column = Index{(across << grid.lanes_log2) + lane} * kChunk;
  if (column >= copy.columns) return;

  // Rows past the last read it again, so that all the loads can start before the first is needed.
  const auto source = [&](int i) {
    const Index row = min(first_row + i * row_step, Index{copy.rows - 1});
    return copy.from + row * copy.row_stride + column * copy.column_stride;
  };
  uint4 chunks[kRepackRowsPerThread];
  // Away from a row's ends, both aligned vectors around a chunk lie inside the row.
  if (copy.column_stride == 1 && column > 0 && column + 2 * kChunk <= copy.columns) {
#pragma unroll
    for (int i = 0; i < kRepackRowsPerThread; ++i) {
      const unsigned offset = reinterpret_cast<std::uintptr_t>(source(i)) % kChunkBytes;
      const auto* around = reinterpret_cast<const uint4*>(source(i) - offset / sizeof(Word));
      chunks[i] = bytes_from(read_once(around), read_once(around + 1), offset);
    }
  } else {
#pragma unroll
    for (int i = 0; i < kRepackRowsPerThread; ++i) {
      chunks[i] = gather_chunk(source(i), copy.column_stride, copy.columns - column);
    }
  }
#pragma unroll
  for (int i = 0; i < kRepackRowsPerThread; ++i) {
    const Index row = first_row + i * row_step;
    if (row >= copy.rows) break;
    *reinterpret_cast<uint4*>(copy.to + row * copy.leading() + column) = chunks[i];
  }
}

template <class Word>
static __global__ void __launch_bounds__(kRepackThreads)
    auto_repack(const __grid_constant__ RepackGrid<Word> first,
                const __grid_constant__ RepackGrid<Word> second) {
  let_next_grid_start();
  const bool is_first = static_cast<int>(blockIdx.x) < first.blocks;
  repack_block(is_first ? first : second, blockIdx.x - (is_first ? 0 : first.blocks));
}

// One launch for both operands. Returns whether there was anything to copy.
template <class Word>
bool launch_repack(const Repacking<Word>& left, const Repacking<Word>& right, Stream stream) {
  const RepackGrid<Word> first = repack_grid(left);
  const RepackGrid<Word> second = repack_grid(right);
  if (first.blocks + second.blocks == 0) return false;
  launch_kernel(auto_repack<Word>, Grid{dim3(first.blocks + second.blocks), dim3(kRepackThreads)},
                stream, first, second);
  return true;
}

}  // namespace rungs::matmul::engine
