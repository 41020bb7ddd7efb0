// Runs a grid on one CPU thread: block after block, with a fiber for each of a block's threads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

using uint3 = dim3;

inline dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

namespace rungs::shim {

constexpr int kMostSharedBytes = 64 * 1024;

// A launch that a GPU would refuse, or a barrier that can never open, ends the process.
void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, void (*kernel)(const void*),
              const void* parameters);

void* dynamic_shared_memory();
int lane();

// Waits for the block's other threads, and returns how many of them all voted yes.
int block_barrier(bool vote);

// Waits for the lanes in `mask`, and returns what each offered. An absent lane offers all ones.
const std::array<std::uint64_t, warpSize>& warp_exchange(unsigned mask, std::uint64_t offer);

}  // namespace rungs::shim
