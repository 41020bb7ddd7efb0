// The methods' own estimates of time, with any constants, for fit.py. It needs no CUDA.
#include <cstdint>
#include <cstring>
#include <string_view>

// Planners need only the sizes of these.
struct __nv_bfloat16 {
  std::uint16_t bits;
};
struct __half {
  std::uint16_t bits;
};
struct __nv_fp8_e4m3 {
  std::uint8_t bits;
};

#include "conv2d/split_plans.hpp"
#include "matmul/f32/tuned_planner.hpp"
#include "matmul/int8/planner.hpp"
#include "matmul/native/planner.hpp"
#include "matmul/split/planner.hpp"
#include "matmul/tensor_core/operands.hpp"
#include "matmul/tensor_core/planner.hpp"
#include "matmul/widened/planner.hpp"

namespace rungs {
namespace {

std::vector<std::function<double(const core::Costs&)>> estimates;

template <class Planner>
bool add(const Planner& planner, std::string_view name) {
  for (const auto& plan : Planner::kPlans) {
    if (Planner::name(plan) != name || !planner.suits(plan)) continue;
    if (!std::isfinite(planner.microseconds(plan, {}))) return false;
    estimates.emplace_back(
        [=](const core::Costs& costs) { return planner.microseconds(plan, costs); });
    return true;
  }
  return false;
}

// `n` is M, N, K and the two transposes.
template <class Type>
matmul::Arguments<Type> packed(const int* n) {
  return {.m = n[0],
          .n = n[1],
          .k = n[2],
          .lda = n[3] ? n[0] : n[2],
          .ldb = n[4] ? n[2] : n[1],
          .ldc = n[1],
          .transpose_a = n[3] != 0,
          .transpose_b = n[4] != 0};
}

template <class Type>
matmul::tensor_core::Planner tensor_cores(const int* n, Gpu gpu) {
  return {matmul::tensor_core::Arranged<Type>(packed<Type>(n)).shape, gpu};
}

}  // namespace

// Adds one plan on one shape to the list, unless the search would not consider it. `n` holds the
// numbers in the shape's name.
extern "C" bool add_estimate(const char* rung_name, const char* plan, const int* n,
                             int multiprocessors) {
  using namespace matmul;
  const std::string_view rung = rung_name;
  const Gpu gpu{90, multiprocessors, tensor_core::kBytesPerSm};
  if (rung == "matmul/bf16/auto") return add(tensor_cores<Bf16>(n, gpu), plan);
  if (rung == "matmul/f16/auto") return add(tensor_cores<F16>(n, gpu), plan);
  if (rung == "matmul/tf32/auto") return add(tensor_cores<Tf32>(n, gpu), plan);
  if (rung == "matmul/e4m3/auto") return add(tensor_cores<E4m3>(n, gpu), plan);
  if (rung == "matmul/f32/split") return add(split::Planner(packed<F32>(n), gpu), plan);
  if (rung == "matmul/f32/auto") {
    return add(widened::Planner(packed<F32>(n), gpu), plan) ||
           add(split::Planner(packed<F32>(n), gpu), plan);
  }
  if (rung == "matmul/f32/tuned") return add(f32::TunedPlanner(packed<F32>(n), gpu), plan);
  if (rung == "matmul/f64/mma") return add(native::Planner(packed<F64>(n), gpu), plan);
  if (rung == "matmul/f64/auto") {
    return add(int8::Planner(packed<F64>(n), gpu), plan) ||
           add(native::Planner(packed<F64>(n), gpu), plan);
  }
  if (rung != "conv2d/f32/split") return false;
  const conv2d::Shape shape{n[0],         n[1],          {n[2], n[3]},   n[4], {n[5], n[6]},
                            {n[7], n[8]}, {n[9], n[10]}, {n[11], n[12]}, n[13]};
  return add(conv2d::f32::SplitPlanner({shape}, gpu), plan);
}

// `constants` are the members of Costs, in order.
extern "C" void estimate(const double* constants, int first, int count, double* microseconds) {
  core::Costs costs;
  std::memcpy(static_cast<void*>(&costs), constants, sizeof costs);
  for (int i = 0; i < count; ++i) microseconds[i] = estimates.at(first + i)(costs);
}

}  // namespace rungs
