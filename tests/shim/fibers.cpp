// Each thread runs as far ahead as its barriers allow, first to last in one launch and last to
// first in the next, so a missing barrier gives a wrong answer every time rather than now and then.
#include "fibers.hpp"

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace rungs::shim {
namespace {

constexpr unsigned kMostThreads = 1024;
constexpr std::uint64_t kAbsent = ~std::uint64_t{0};  // NaN, as a float

// swapcontext makes a system call and has ASan clear a stack, so it only starts a fiber.
using Place = void* [5];
[[gnu::noinline]] void jump(Place& to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] void switch_place(Place& from, Place& to) {
  if (__builtin_setjmp(from) == 0) jump(to);
}

enum class State { ready, at_warp_barrier, at_block_barrier, finished };

struct Fiber {
  Place place;
  bool started;
  State state;
  dim3 index;
  unsigned mask;
  std::uint64_t offer;
};

Fiber fibers[kMostThreads];
alignas(64) char stacks[kMostThreads][64 * 1024 + 320];  // staggered, to share the cache's sets
Fiber* running;
Place scheduler;
void (*body)(const void*);
const void* body_parameters;
void* shared_memory;
std::array<std::uint64_t, warpSize> offers;
int votes;
bool backwards = true;

[[noreturn]] void fail(const char* reason) {
  std::fprintf(stderr, "shim: %s\n", reason);
  std::abort();
}

void pause(State state) {
  running->state = state;
  switch_place(running->place, scheduler);
}

void serve() {
  while (true) {
    body(body_parameters);
    pause(State::finished);
  }
}

[[gnu::noinline]] void start(Fiber& fiber) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stacks[&fiber - fibers], .ss_size = sizeof stacks[0]};
  makecontext(&context, serve, 0);
  fiber.started = true;
  setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber& fiber) {
  running = &fiber;
  threadIdx = fiber.index;
  if (__builtin_setjmp(scheduler) == 0) fiber.started ? jump(fiber.place) : start(fiber);
}

// Frees one group of lanes that have all reached their warp barrier, if there is one.
bool open_warp_barrier(std::span<Fiber> warp) {
  bool waiting = false;
  for (const Fiber& first : warp) {
    if (first.state != State::at_warp_barrier) continue;
    waiting = true;
    const auto takes_part = [&](const Fiber& fiber) {
      return (first.mask >> (&fiber - warp.data()) & 1) != 0 && fiber.state != State::finished;
    };
    const auto is_late = [&](const Fiber& fiber) {
      return takes_part(fiber) && (fiber.state != first.state || fiber.mask != first.mask);
    };
    if (std::ranges::any_of(warp, is_late)) continue;
    offers.fill(kAbsent);
    for (Fiber& fiber : warp) {
      if (!takes_part(fiber)) continue;
      offers[&fiber - warp.data()] = fiber.offer;
      fiber.state = State::ready;
    }
    return true;
  }
  if (waiting) fail("a shuffle or __syncwarp waits for a lane that never comes");
  return false;
}

void run_warp(std::span<Fiber> warp) {
  do {
    for (std::size_t turn = 0; turn < warp.size(); ++turn) {
      Fiber& fiber = warp[backwards ? warp.size() - 1 - turn : turn];
      if (fiber.state == State::ready) resume(fiber);
    }
  } while (open_warp_barrier(warp));
}

void run_block(std::span<Fiber> block) {
  const std::size_t warps = (block.size() + warpSize - 1) / warpSize;
  for (Fiber& fiber : block) fiber.state = State::ready;
  for (bool unfinished = true; unfinished;) {
    for (std::size_t turn = 0; turn < warps; ++turn) {
      const auto rest = block.subspan((backwards ? warps - 1 - turn : turn) * warpSize);
      run_warp(rest.first(std::min<std::size_t>(warpSize, rest.size())));
    }
    unfinished = false;
    votes = 0;
    for (Fiber& fiber : block) {
      if (fiber.state == State::finished) continue;
      unfinished = true;
      votes += static_cast<int>(fiber.offer);
      fiber.state = State::ready;
    }
  }
}

std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

dim3 position(std::uint64_t flat, dim3 size) {
  return dim3(flat % size.x, flat / size.x % size.y, flat / size.x / size.y);
}

}  // namespace

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, void (*kernel)(const void*),
              const void* parameters) {
  if (volume(blocks) == 0 || blocks.x > INT32_MAX || blocks.y > 65535 || blocks.z > 65535 ||
      volume(threads) == 0 || volume(threads) > kMostThreads || threads.z > 64 ||
      shared_bytes > kMostSharedBytes) {
    fail("a GPU would refuse this launch configuration");
  }
  gridDim = blocks;
  blockDim = threads;
  body = kernel;
  body_parameters = parameters;
  backwards = !backwards;
  const std::span block(fibers, volume(threads));
  for (Fiber& fiber : block) fiber.index = position(&fiber - fibers, threads);

  if (posix_memalign(&shared_memory, 1024, shared_bytes) != 0) fail("out of memory");
  for (std::uint64_t flat = 0; flat < volume(blocks); ++flat) {
    blockIdx = position(flat, blocks);
    std::memset(shared_memory, 0xff, shared_bytes);
    run_block(block);
  }
  std::free(shared_memory);
}

void* dynamic_shared_memory() { return shared_memory; }

int lane() { return static_cast<int>(running - fibers) % warpSize; }

int block_barrier(bool vote) {
  running->offer = vote;
  pause(State::at_block_barrier);
  return votes;
}

const std::array<std::uint64_t, warpSize>& warp_exchange(unsigned mask, std::uint64_t offer) {
  if ((mask >> lane() & 1) == 0) fail("a lane is missing from the mask of its own shuffle");
  running->mask = mask;
  running->offer = offer;
  pause(State::at_warp_barrier);
  return offers;
}

}  // namespace rungs::shim
