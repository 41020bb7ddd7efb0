// Index arithmetic for host and device code alike.
#pragma once

#include <cstdint>

#include "rungs/rung.hpp"

#ifdef __CUDACC__
#define RUNGS_HOST_DEVICE __host__ __device__
#else
#define RUNGS_HOST_DEVICE
#endif

namespace rungs {

RUNGS_HOST_DEVICE constexpr Index ceil_div(Index count, Index step) {
  return (count + step - 1) / step;
}

RUNGS_HOST_DEVICE constexpr Index round_up(Index count, Index step) {
  return ceil_div(count, step) * step;
}

RUNGS_HOST_DEVICE inline bool is_aligned(const void* pointer, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

}  // namespace rungs
