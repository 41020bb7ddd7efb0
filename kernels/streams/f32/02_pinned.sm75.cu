// Pinned round trip: the same calls on page-locked memory, which the card reads and writes itself.
//
// Before: the CPU copied every byte to or from the driver's buffer.
// Change: only the allocation: the host arrays come from cudaMallocHost.
// Watch:  each copy runs at the speed of the bus, but one direction is always idle.
#include "streams/stages.cuh"

namespace rungs::streams::f32 {

extern const Rung pinned_rung{.launch = launch_in_order,
                              .declines = declines_pageable,
                              .workspace_bytes = device_array_bytes};

}  // namespace rungs::streams::f32
