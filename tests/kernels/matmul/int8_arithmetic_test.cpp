// The INT8 method's residues, reconstruction, guard and panels, which need no GPU.
#include <gtest/gtest.h>

#include <climits>
#include <numeric>
#include <random>
#include <vector>

#include "matmul/int8/planner.hpp"

namespace rungs::matmul::int8 {
namespace {

using Wide = __int128_t;
using Line = std::vector<double>;

int modulo(Wide number, int p) { return int((number % p + p) % p); }

double through_residues(Wide number, int count) {
  Digits total;
  for (int i = 0; i < count; ++i) kTables.basis(count).add(total, i, modulo(number, kModuli[i]));
  return kTables.basis(count).value(total);
}

TEST(Int8Residues, ModuliShareNoFactor) {
  for (int i = 0; i < kMostModuli; ++i) {
    for (int j = 0; j < i; ++j) EXPECT_EQ(std::gcd(kModuli[i], kModuli[j]), 1) << i << ", " << j;
  }
}

TEST(Int8Residues, AreRightForOperandsAndSums) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::vector<std::int64_t> numbers{0, 1, -1, 255, INT64_MAX, INT64_MIN, INT_MAX, INT_MIN};
  for (int i = 0; i < 20000; ++i) numbers.push_back(std::int64_t(random()) >> i % 64);
  const std::vector<std::int32_t> sums(numbers.begin(), numbers.end());
  for (int m = 0; m < kMostModuli; ++m) {
    const int p = kModuli[m];
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::size_t first = i / 4 * 4;
      const auto operand = std::int8_t(kTables.moduli[m].of_operands(&numbers[first]) >> i % 4 * 8);
      ASSERT_EQ(modulo(operand, p), modulo(numbers[i], p)) << numbers[i] << " modulo " << p;
      ASSERT_EQ(kTables.moduli[m].of_sums(&sums[first]) >> i % 4 * 8 & 255, modulo(sums[i], p))
          << sums[i] << " modulo " << p;
    }
  }
}

TEST(Int8Residues, GiveBackEveryNumberUpToTheLongestLinesProduct) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int count = kFewestModuli; count <= kMostModuli; ++count) {
    const auto longest = Wide(kTables.basis(count).longest_line());
    std::vector<Wide> numbers{0, 1, longest * longest};
    for (int i = 0; i < 20000; ++i) {
      numbers.push_back((Wide(random() >> 1) << 64 | random()) % (longest * longest) >> i % 110);
    }
    for (const Wide number : numbers) {
      const auto rounded = double(number);
      ASSERT_EQ(through_residues(Wide(rounded), count), rounded);
      ASSERT_EQ(through_residues(-Wide(rounded), count), -rounded);
      ASSERT_NEAR(through_residues(number, count), rounded, rounded * 0x1p-52);
    }
  }
}

TEST(Int8Residues, FourteenModuliCarryOver54Bits) {
  EXPECT_NEAR(std::log2(kTables.basis(14).longest_line()), 54.63, 0.01);
  EXPECT_LT(kTables.basis(kMostModuli).longest_line(), 0x1p63);
}

Line draw(int depth, unsigned seed, double spread = 0, double grade = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Line line(depth);
  for (int k = 0; k < depth; ++k) {
    line[k] = std::exp(spread * normal(random) + grade * k / depth);
    line[k] *= normal(random);
  }
  return line;
}

LineSums sums_of(const Line& line) {
  LineSums sums;
  for (const double value : line) sums.add(value);
  return sums;
}

float angle_of(const Line& line) { return sums_of(line).angle(int(line.size())); }

int magnitude_product(const Line& a, const Line& b) {
  const int depth = int(a.size());
  const double scale_a = magnitude_scale(sums_of(a).length(), depth);
  const double scale_b = magnitude_scale(sums_of(b).length(), depth);
  int sum = 0;
  for (int k = 0; k < depth; ++k) sum += int(magnitude(a[k], scale_a) * magnitude(b[k], scale_b));
  return sum;
}

int verdict(const Line& a, const Line& b) {
  if (angle_of(a) + angle_of(b) <= kWidestAngles) return kFewestModuli;
  return moduli_needed(magnitude_product(a, b), int(a.size()));
}

// What rounding to whole numbers does to the product, in units of 2^-53 times the sum of |a b|.
double error(const Line& a, const Line& b, int count) {
  const int exponent_a = scale_exponent(sums_of(a).length(), kTables.basis(count));
  const int exponent_b = scale_exponent(sums_of(b).length(), kTables.basis(count));
  double sum = 0;
  double size = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double x = std::ldexp(a[k], exponent_a);
    const double y = std::ldexp(b[k], exponent_b);
    sum += (std::rint(x) - x) * std::rint(y) + x * (std::rint(y) - y);
    size += std::fabs(x * y);
  }
  return sum / size * 0x1p53;
}

TEST(Int8Guard, ScalesALineToOverHalfTheLongest) {
  const Basis& basis = kTables.basis(kFewestModuli);
  const double longest = basis.longest_line();
  for (const double length :
       {kShortestLine, 1.0, 1.9, longest, std::nextafter(longest, INFINITY), kLongestLine}) {
    const double scaled = length * power_of_two(scale_exponent(length, basis));
    EXPECT_LE(scaled, longest);
    EXPECT_GT(scaled, longest / 2);
  }
}

TEST(Int8Guard, RefusesLinesThatItCannotScale) {
  for (const double value : {double{INFINITY}, double{NAN}, 1e130, 1e-130, 1e300, 5e-324}) {
    EXPECT_EQ(angle_of({0, value}), INFINITY) << value;
  }
  EXPECT_EQ(angle_of({0, -0.0}), 0);
}

TEST(Int8Guard, TheWidestAnglesKeepTheirPromise) {
  EXPECT_NEAR(deviation(kTables.basis(kFewestModuli)) / std::cos(kWidestAngles), 1.245, 0.005);
}

TEST(Int8Guard, AsksForMoreModuliAsDataGrowUneven) {
  EXPECT_LT(angle_of(draw(4096, 1)) + angle_of(draw(4096, 2)), kWidestAngles);
  EXPECT_EQ(verdict(draw(4096, 1, 1), draw(4096, 2, 1)), 15);
  EXPECT_EQ(verdict(draw(4096, 1, 0, 6), draw(4096, 2, 0, -6)), 16);
  EXPECT_GT(verdict(draw(4096, 1, 0, 20), draw(4096, 2, 0, -20)), kMostModuli);
  EXPECT_GT(verdict({1, 0, 1, 0}, {0, 1, 0, 1}), kMostModuli);
  EXPECT_EQ(verdict(Line(4096), draw(4096, 2, 1)), kFewestModuli);
}

TEST(Int8Guard, BothTestsUnderstateTheOverlap) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Line a = draw(200, seed, seed % 5 * 0.5, seed % 7);
    const Line b = draw(200, seed + 1000, seed % 3, -double(seed % 7));
    double overlap = 0;
    for (int k = 0; k < 200; ++k) overlap += std::fabs(a[k] * b[k]);
    overlap /= sums_of(a).length() * sums_of(b).length();
    EXPECT_LE(std::cos(angle_of(a) + angle_of(b)), overlap);
    EXPECT_LE(magnitude_product(a, b), overlap * kTypicalMagnitude * kTypicalMagnitude * 200);
  }
}

TEST(Int8Guard, WhatItPassesErrsByUnderHalfARounding) {
  for (const double grade : {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0}) {
    double squares = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
      const Line a = draw(1000, seed, 0, grade);
      const Line b = draw(1000, seed + 1000, 0, -grade);
      ASSERT_LE(verdict(a, b), kMostModuli);
      squares += std::pow(error(a, b, verdict(a, b)), 2);
    }
    EXPECT_LT(std::sqrt(squares / 100), 0.5) << grade;
  }
}

TEST(Int8Guard, WeighsMoreModuliAgainstNativeTiles) {
  constexpr Times kLarge{64, 64, 132};  // 8192^3
  EXPECT_EQ(kLarge.best_count({1024, 0, 0, 0}), 14);
  EXPECT_EQ(kLarge.best_count({1014, 10, 0, 0}), 14);
  EXPECT_EQ(kLarge.best_count({512, 512, 0, 0}), 15);
  EXPECT_EQ(kLarge.best_count({0, 124, 500, 400}), 16);
  EXPECT_EQ(kLarge.best_count({24, 0, 0, 1000}), 0);
}

TEST(Int8Guard, CountsAWholeWaveForALoneNativeTile) {
  constexpr Times kDeep{16, 128, 132};  // 2048 x 2048 x 16384
  EXPECT_EQ(kDeep.best_count({63, 0, 1, 0}), 16);
  EXPECT_EQ(kDeep.best_count({63, 0, 0, 1}), 0);
}

TEST(Int8Guard, LeavesItToTheCallerWhetherTheMethodPays) {
  EXPECT_EQ((Times{64, 1, 132}.best_count({1000, 24, 0, 0})), 15);
  EXPECT_EQ((Times{4, 4, 132}.best_count({1, 2, 0, 1})), 15);
}

constexpr Gpu kH100{90, 132, 227 * 1024};

f64::Args sized(int m, int n, int k) { return {m, n, k, nullptr, k, nullptr, n, nullptr, n}; }

TEST(Int8Panels, TwoGigabytesServeAnySizeWithLittleLoss) {
  for (const f64::Args& args : {sized(16384, 16384, 16384), sized(50000, 50000, 50000),
                                sized(4096, 4096, 1 << 22), sized(1 << 20, 4000, 4000)}) {
    const Planner planner(args, kH100);
    const Answer within = search(planner, 2'000'000'000);
    ASSERT_GE(within.plan, 0);
    EXPECT_LE(within.workspace_bytes, 2'000'000'000U);
    EXPECT_LT(planner.microseconds(Planner::kPlans[within.plan]),
              1.3 * planner.microseconds(Planner::kPlans[search(planner).plan]));
  }
  EXPECT_LT(search(Planner(sized(4096, 4096, 4096), kH100), 1000).plan, 0);
}

TEST(Int8Panels, CoverEveryTermOnceAndFitTheWorkspace) {
  constexpr int m = 700;
  constexpr int n = 300;
  constexpr int k = 40000;
  std::vector<double> c(std::size_t{2} * m * n);
  const std::vector<double> bias(n);
  f64::Args args = sized(m, n, k);
  args.c = c.data();
  args.beta = 0;
  args.bias = bias.data();
  args.activation = Activation::relu;
  args.batch = 2;
  args.stride_c = Index{m} * n;
  const Planner planner(args, kH100);
  for (const Planner::Plan& plan : Planner::kPlans) {
    std::ranges::fill(c, 0);
    planner.for_each_panel(plan, [&](const f64::Args& panel) {
      Workspace workspace(nullptr);
      Planner::lay_out(panel, workspace);
      ASSERT_LE(workspace.used(), planner.workspace_bytes(plan));
      ASSERT_LE(panel.k, kLongestSum);
      const bool first = *panel.c == 0;
      const bool last = *panel.c + panel.k == k;
      ASSERT_EQ(panel.beta, first ? 0 : 1);
      ASSERT_EQ(panel.bias, last ? &bias[(panel.c - c.data()) % n] : nullptr);
      ASSERT_EQ(panel.activation == Activation::relu, last);
      for (Index row = 0; row < panel.m; ++row) {
        for (int column = 0; column < panel.n; ++column) panel.c[row * n + column] += panel.k;
      }
    });
    EXPECT_EQ(std::ranges::count(c, k), std::ssize(c)) << Planner::name(plan);
  }
}

}  // namespace
}  // namespace rungs::matmul::int8
