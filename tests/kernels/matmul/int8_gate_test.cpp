// The INT8 method's own arithmetic and its panels, run on the CPU and held to the gate.
#include <cstring>
#include <numeric>

#include "matmul/int8/guard.hpp"
#include "matmul/int8/planner.hpp"
#include "matmul/problem.hpp"
#include "support.hpp"

namespace rungs::matmul::int8 {
namespace {

constexpr int kDepth = 1024;

struct Residues {
  Residues(const double* line, Index stride, int count) : bytes(count) {
    LineSums sums;
    for (int k = 0; k < kDepth; ++k) sums.add(line[k * stride]);
    exponent = scale_exponent(sums.length(), Basis(count));
    std::array<std::int64_t, kDepth> whole{};
    for (int k = 0; k < kDepth; ++k) {
      whole[k] = std::llrint(line[k * stride] * power_of_two(exponent));
    }
    for (int modulus = 0; modulus < count; ++modulus) {
      for (int k = 0; k < kDepth; k += 4) {
        const std::uint32_t four = kTables.moduli[modulus].of_operands(&whole[k]);
        std::memcpy(&bytes[modulus][k], &four, sizeof(four));
      }
    }
  }

  int exponent;
  std::vector<std::array<std::int8_t, kDepth>> bytes;
};

void multiply(const f64::Args& args, int count) {
  const Basis basis(count);
  std::vector<Residues> columns;
  columns.reserve(args.n);
  for (int column = 0; column < args.n; ++column) {
    columns.emplace_back(args.b + column, args.ldb, count);
  }
  for (int row = 0; row < args.m; ++row) {
    const Residues a(args.a + row * args.lda, 1, count);
    for (int column = 0; column < args.n; ++column) {
      const Residues& b = columns[column];
      Digits total;
      for (int modulus = 0; modulus < count; ++modulus) {
        const auto& left = a.bytes[modulus];
        const std::int32_t sums[4] = {
            std::inner_product(left.begin(), left.end(), b.bytes[modulus].begin(), 0)};
        basis.add(total, modulus, kTables.moduli[modulus].of_sums(sums) & 255);
      }
      args.c[row * args.ldc + column] = basis.value(total, a.exponent + b.exponent);
    }
  }
}

harness::Case on_the_cpu(const char* shape, const f64::Rung& rung, auto compute) {
  using namespace harness;
  Case subject = case_of("matmul", "f64", rung, Processor::cpu, shape);
  subject.contender.bind = [compute](Problem& problem) {
    return std::vector{
        Launcher{[compute, args = args_of<f64::Args>(problem)](void*, Stream) { compute(args); }}};
  };
  return subject;
}

harness::Outcome run_with(int count) {
  const auto with_moduli = [count](const f64::Args& args) { multiply(args, count); };
  return harness::run_case(on_the_cpu("48x56x1024", {}, with_moduli), {});
}

TEST(Int8Gate, PassesTheFewestModuliAndCatchesOneLess) {
  const harness::Outcome enough = run_with(kFewestModuli);
  EXPECT_EQ(enough.status, harness::Status::ok) << enough.message;
  const harness::Outcome too_few = run_with(kFewestModuli - 1);
  EXPECT_EQ(too_few.status, harness::Status::wrong);
  EXPECT_THAT(too_few.message, testing::HasSubstr("on random inputs"));
}

// Rounds where the kernels do: the sum, and each step of the epilogue.
void multiply_panel(const f64::Args& panel) {
  for (int row = 0; row < panel.m; ++row) {
    for (int column = 0; column < panel.n; ++column) {
      long double sum = 0;
      for (Index k = 0; k < panel.k; ++k) {
        sum += static_cast<long double>(panel.a[row * panel.lda + k]) *
               panel.b[k * panel.ldb + column];
      }
      double& c = panel.c[row * panel.ldc + column];
      c = panel.alpha * static_cast<double>(sum) + (panel.beta == 0 ? 0 : panel.beta * c);
      if (panel.bias) c += panel.bias[column];
      if (panel.activation == Activation::relu && c < 0) c = 0;
    }
  }
}

TEST(Int8Gate, ManyPanelsAlongKDoNotWearDownALargeBias) {
  using namespace harness;
  const auto in_panels = [](const f64::Args& args) {
    Planner(args, kNoGpu).for_each_panel({.side = 256, .depth = 256}, multiply_panel);
  };
  const Case subject =
      on_the_cpu("16x24x8208_bias_relu", {.features = Planner::kFeatures}, in_panels);
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Outcome outcome = run_case(subject, {.seed = seed});
    EXPECT_EQ(outcome.status, Status::ok) << outcome.message;
    EXPECT_FALSE(outcome.failed()) << outcome.message;
  }
}

}  // namespace
}  // namespace rungs::matmul::int8
