// The keywords, vector types and intrinsics that plain kernels use, as ordinary C++.
#pragma once

#include <math.h>

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "fibers.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static  // one block runs at a time

// Aligned as on the GPU, so that UBSan reports an access that would fault there.
#define RUNGS_VECTORS(name, T)                               \
  struct alignas(8) name##2 { T x, y; };                     \
  struct alignas(16) name##4 { T x, y, z, w; };              \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
RUNGS_VECTORS(float, float)
RUNGS_VECTORS(int, int)
RUNGS_VECTORS(uint, unsigned)

inline void __syncthreads() { rungs::shim::block_barrier(false); }
inline int __syncthreads_or(int vote) { return rungs::shim::block_barrier(vote != 0) != 0; }
inline void __syncwarp(unsigned mask = ~0U) { rungs::shim::warp_exchange(mask, 0); }
inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  static_assert(sizeof value <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const int first_lane = rungs::shim::lane() / width * width;
  bits = rungs::shim::warp_exchange(mask, bits)[first_lane + (source & (width - 1))];
  std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
  return __shfl_sync(mask, value, rungs::shim::lane() ^ flipped, width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int step, int width = warpSize) {
  const int lane = rungs::shim::lane() % width;
  return __shfl_sync(mask, value, lane + step < width ? lane + step : lane, width);
}

// Fibers change over only at barriers, so every update is atomic, a racy one included.
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address < value ? value : *address);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcs(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}
template <class T>
void __stcs(T* address, T value) {
  *address = value;
}

template <class A, class B>
constexpr std::common_type_t<A, B> min(A a, B b) {
  return std::common_type_t<A, B>(b) < std::common_type_t<A, B>(a) ? b : a;
}
template <class A, class B>
constexpr std::common_type_t<A, B> max(A a, B b) {
  return std::common_type_t<A, B>(a) < std::common_type_t<A, B>(b) ? b : a;
}

inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __fdividef(float a, float b) { return a / b; }
#define __expf expf  // glibc declares this name, and does not export it
