// What the tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "rungs/harness/gpu.hpp"
#include "rungs/harness/run.hpp"

#define RUNGS_SKIP_WITHOUT_GPU()                                       \
  if (const auto why = ::rungs::harness::gpu::open(0); !why.empty()) { \
    GTEST_SKIP() << "no GPU: " << why;                                 \
  }

namespace rungs::harness {

inline void PrintTo(Status status, std::ostream* out) { *out << name_of(status); }

// A test's own rung, on a family's real problem.
template <class Args>
Case case_of(std::string_view family, std::string_view type, const Rung<Args>& rung,
             Processor processor, std::string shape) {
  return {&find_ladder(family, type),
          contender_of<Args>({"under_test", "", "", false, {processor}, &rung}), std::move(shape)};
}

// One of the registry's own.
inline Case case_named(std::string_view family, std::string_view type, std::string_view rung,
                       std::string shape) {
  const Ladder& ladder = find_ladder(family, type);
  const auto found = std::ranges::find(ladder.contenders, rung, &Contender::name);
  return {&ladder, ladder.contenders.at(found - ladder.contenders.begin()), std::move(shape)};
}

// A tensor's elements, wherever it lives.
inline std::vector<double> values_of(const Tensor& tensor) {
  View view = tensor.view();
  std::vector<std::uint64_t> bytes(view.extent());
  if (tensor.memory() == Memory::device) {
    gpu::copy(bytes.data(), view.data, view.extent() * bytes_of(view.element), gpu::stream());
    gpu::finish();
    view.data = bytes.data();
  }
  std::vector<double> values(view.count());
  for (Index i = 0; i < view.count(); ++i) values[i] = view.get(i);
  return values;
}

// A suite whose tests each run on the CPU and, where there is one, on the GPU.
class OnBothProcessors : public testing::TestWithParam<Processor> {
 protected:
  void SetUp() override {
    if (GetParam() == Processor::gpu) {
      RUNGS_SKIP_WITHOUT_GPU();
    }
  }
};

#define RUNGS_ON_BOTH_PROCESSORS(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Processor::cpu, Processor::gpu),         \
                           [](const testing::TestParamInfo<Processor>& on) {                 \
                             return std::string(on.param == Processor::cpu ? "cpu" : "gpu"); \
                           })

}  // namespace rungs::harness
