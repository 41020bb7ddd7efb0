// A thread's share of a 16-bit matrix times a vector. Loads of one element would take longer to
// issue than memory takes, so these read aligned runs of eight, wherever the rows start.
#pragma once

#include "core/epilogue.cuh"
#include "core/unaligned.cuh"

namespace rungs::matmul::cuda_core {

constexpr int kRun = 8;

template <class In>
__device__ int past_a_run(const In* element) {
  return reinterpret_cast<std::uintptr_t>(element) / sizeof(In) % kRun;
}

template <class In>
__device__ float element_of(uint4 run, int i) {
  const unsigned words[] = {run.x, run.y, run.z, run.w};
  const float2 pair = core::unpack<In>(words[i / 2]);
  return i % 2 == 0 ? pair.x : pair.y;
}

// The line and the vector are contiguous. The vector's runs are shifted to match the line's. Both
// ends are read by element, far enough in for no run to reach outside.
template <class In>
__device__ float share_along(const In* line, const In* vector, int member, int team, int count) {
  constexpr int kInFlight = 4;
  const int head = 2 * kRun - 1 - past_a_run(line + 2 * kRun - 1);
  const int runs = max(0, (count - head) / kRun - 1);
  float total = 0;
#pragma unroll 4
  for (int i = member; i < count - runs * kRun; i += team) {
    const int k = i < head ? i : i + runs * kRun;
    total += float(line[k]) * float(vector[k]);
  }
  const int shift = past_a_run(vector + head);
  const auto* const own = reinterpret_cast<const uint4*>(line + head);
  const auto* const other = reinterpret_cast<const uint4*>(vector + head - shift);
  for (int first = member; first < runs; first += kInFlight * team) {
    uint4 loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) loaded[i] = own[min(first + i * team, runs - 1)];
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int run = min(first + i * team, runs - 1);
      const uint4 factors = core::bytes_from(other[run], other[run + 1], shift * sizeof(In));
      float terms = 0;
#pragma unroll
      for (int j = 0; j < kRun; ++j) {
        terms += element_of<In>(loaded[i], j) * element_of<In>(factors, j);
      }
      sum += first + i * team < runs ? terms : 0;
    }
    total += sum;
  }
  return total;
}

// The lines lie side by side, at least a run of them, and the whole block calls it. Stored rows
// that are eight apart are misaligned alike, so a thread's runs always hold the same lines. `room`
// counts the lines from `first_line` on. It leaves out the first and the last row.
template <int kThreads, class In>
__device__ float share_across(const In* first_line, Index stride, int room, Divisor runs,
                              const In* vector, Index vector_stride, int count) {
  constexpr int kInFlight = 6;
  __shared__ float found[kThreads * kRun];
  const int block_lines = (runs.value() - 1) * kRun;
  const int readers = kThreads / runs / kRun * kRun;
  const int reader = threadIdx.x / runs;
  const int line = threadIdx.x % runs * kRun - past_a_run(first_line + (1 + reader) * stride);
  float totals[kRun] = {};
  const int last = reader < readers && line < min(room, block_lines) ? count - 1 : 0;
  const In* next = first_line + (1 + reader) * stride + line;
  vector += (1 + reader) * vector_stride;
  for (int left = last - 1 - reader; left > 0; left -= kInFlight * readers) {
    uint4 loaded[kInFlight];
    In factors[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const bool inside = i * readers < left;
      loaded[i] = inside ? *reinterpret_cast<const uint4*>(next) : uint4{};
      factors[i] = inside ? *vector : In{};
      next += readers * stride;
      vector += readers * vector_stride;
    }
#pragma unroll
    for (int j = 0; j < kRun; ++j) {
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) sum += element_of<In>(loaded[i], j) * float(factors[i]);
      totals[j] += sum;
    }
  }
#pragma unroll
  for (int j = 0; j < kRun; ++j) {
    if (reader < readers && line + j >= 0 && line + j < block_lines) {
      found[reader * block_lines + line + j] = totals[j];
    }
  }
  float total = 0;
  __syncthreads();  // every reader's totals are there
  for (int i = threadIdx.x; i < readers * block_lines; i += kThreads) total += found[i];
  return total;
}

}  // namespace rungs::matmul::cuda_core
