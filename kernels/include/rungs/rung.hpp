// What every rung declares. Plain C++: no CUDA header is needed to include it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

struct CUstream_st;
struct __nv_bfloat16;
struct __half;
struct __nv_fp8_e4m3;

namespace rungs {

// The same type as cudaStream_t. CPU rungs ignore it.
using Stream = CUstream_st*;

// Offsets and element counts, which may pass 2^31.
using Index = std::int64_t;

template <class Args>
struct Config;

// One way to solve a family's problem. `Args` holds the shape, the pointers and `workspace`.
template <class Args>
struct Rung {
  // Queues all the work on `stream`. It does not allocate, synchronise, print or exit. As with any
  // kernel, a launch that fails shows in cudaGetLastError().
  void (*launch)(const Args& args, Stream stream) = nullptr;

  // Why the rung cannot take these arguments, or null if it can. Unset: it takes everything.
  const char* (*declines)(const Args& args) = nullptr;

  // The size that `args.workspace` must have. The caller aligns it to 256 bytes, and it may hold
  // anything at each launch. Unset: none is needed.
  std::size_t (*workspace_bytes)(const Args& args) = nullptr;

  // The compiled configurations that the rung chooses among, which `make tune` ranks.
  std::span<const Config<Args>> (*configs)() = nullptr;

  // A lesson in what goes wrong: the gate reports it, never times it, and the run still succeeds.
  bool expected_wrong = false;
};

template <class Args>
struct Config {
  const char* name;  // letters, digits and underscores
  Rung<Args> rung;
};

}  // namespace rungs
