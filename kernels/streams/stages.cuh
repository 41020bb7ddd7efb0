// The stages of the round trip, which each rung queues in its own way.
#pragma once

#include "common/launch.cuh"
#include "rungs/streams.hpp"

namespace rungs::streams::f32 {

// A stretch of the array, at the same place in the input, the workspace and the output.
struct Chunk {
  Index first;  // a multiple of 4, for the kernels' 16-byte accesses
  Index count;
};

void upload(const Args& args, Chunk chunk, Stream stream);
void compute(const Args& args, Chunk chunk, Stream stream);
void download(const Args& args, Chunk chunk, Stream stream);
void report_done(const Args& args, Stream stream);

// All the stages, one after another, on the whole array.
void launch_in_order(const Args& args, Stream stream);

std::size_t device_array_bytes(const Args& args);
const char* declines_pageable(const Args& args);

extern const Rung overlapped_rung;  // `graph` records it

}  // namespace rungs::streams::f32
