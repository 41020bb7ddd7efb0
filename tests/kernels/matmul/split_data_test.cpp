// Data chosen to break the split matmul, through `split`, `auto` and all their configurations.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "rungs/harness/gpu.hpp"
#include "rungs/matmul.hpp"
#include "support.hpp"

namespace rungs::matmul::f32 {
namespace {

namespace gpu = harness::gpu;
using Limits = std::numeric_limits<float>;

constexpr int kRows = 150;
constexpr int kColumns = 140;
constexpr int kDepth = 300;
constexpr int kPatch = 16;
constexpr double kRoundoff = 0x1p-24;

// Makes the value at `depth` in a row of A or a column of B from a normal random number.
using Values = std::function<float(int line, int depth, float normal)>;
const Values kNormal = [](int, int, float normal) { return normal; };

Values times(float factor) {
  return [=](int, int, float normal) { return normal * factor; };
}

// Both operands are stored line by line, which makes B transposed.
std::vector<float> draw(int lines, int depth, const Values& values, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> matrix;
  matrix.reserve(static_cast<std::size_t>(lines) * depth);
  for (int i = 0; i < lines * depth; ++i) {
    matrix.push_back(values(i / depth, i % depth, normal(random)));
  }
  return matrix;
}

class OnDevice {
 public:
  explicit OnDevice(const std::vector<float>& values)
      : tensor_("a test's matrix", harness::Element::f32, {1, std::ssize(values)},
                harness::Memory::device) {
    tensor_.allocate();
    gpu::copy(data(), values.data(), sizeof(float) * values.size(), gpu::stream());
    gpu::finish();
  }

  float* data() const { return tensor_.data<float>(); }

  std::vector<float> read() const {
    std::vector<float> values(tensor_.view().count());
    gpu::copy(values.data(), data(), sizeof(float) * values.size(), gpu::stream());
    gpu::finish();
    return values;
  }

 private:
  harness::Tensor tensor_;
};

struct Expected {
  double value;
  double tolerance;
};

// The gate's bound, counting only the terms that are not zero, and with room for underflow.
Expected reference(const float* row, const float* column, int depth, double carried) {
  double sum = 0;
  double squares = 0;
  int terms = 0;
  for (int i = 0; i < depth; ++i) {
    const double term = double{row[i]} * column[i];
    sum += term;
    squares += term * term;
    terms += term != 0;
  }
  const double size = std::fabs(sum) + 2 * std::sqrt(squares) + std::fabs(carried);
  const double tolerance =
      4 * kRoundoff * (std::sqrt(terms) + 1) * size + terms * double{Limits::denorm_min()};
  return {sum + carried, std::isfinite(tolerance) ? tolerance : 0};
}

void launch_in_dirty_workspace(const Rung& rung, Args args) {
  const OnDevice workspace(
      std::vector<float>(rung.workspace_bytes(args) / sizeof(float) + 1, Limits::quiet_NaN()));
  args.workspace = workspace.data();
  rung.launch(args, gpu::stream());
  gpu::finish();
}

class Product {
 public:
  Product(const Values& a, const Values& b, float beta = 0, int depth = kDepth)
      : a_(draw(kRows, depth, a, 1)),
        b_(draw(kColumns, depth, b, 2)),
        c_(draw(kRows, kColumns, kNormal, 3)),
        beta_(beta),
        depth_(depth) {
    for (int i = 0; i < kRows * kColumns; ++i) {
      expected_.push_back(reference(&a_[i / kColumns * depth], &b_[i % kColumns * depth], depth,
                                    double{beta} * c_[i]));
    }
  }

  const Expected& expected(int i) const { return expected_[i]; }

  std::vector<float> run(const Rung& rung) const {
    const OnDevice a(a_);
    const OnDevice b(b_);
    const OnDevice c(c_);
    Args args{kRows, kColumns, depth_, a.data(), depth_, b.data(), depth_, c.data(), kColumns};
    args.beta = beta_;
    args.transpose_b = true;
    launch_in_dirty_workspace(rung, args);
    return c.read();
  }

 private:
  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<float> c_;
  float beta_;
  int depth_;
  std::vector<Expected> expected_;
};

bool matches(float value, const Expected& expected) {
  const auto rounded = static_cast<float>(expected.value);
  if (std::isnan(rounded)) return std::isnan(value);
  return value == rounded || std::fabs(value - expected.value) <= expected.tolerance;
}

class SplitData : public testing::Test {
 protected:
  void SetUp() override {
    RUNGS_SKIP_WITHOUT_GPU();
    if (gpu::card()->sm != 90) GTEST_SKIP() << "needs a Hopper card";
    for (const Entry<Args>& entry : ladder<Args>()) {
      if (entry.name == "auto") rungs_.push_back({"auto", *entry.rung});
      if (entry.name != "split") continue;
      const auto configs = entry.rung->configs();
      rungs_.insert(rungs_.end(), configs.begin(), configs.end());
    }
    ASSERT_GT(rungs_.size(), 1U);
  }

  void expect_right(const Product& product) const {
    for (const Config<Args>& config : rungs_) {
      const std::vector<float> c = product.run(config.rung);
      for (int i = 0; i < kRows * kColumns; ++i) {
        ASSERT_TRUE(matches(c[i], product.expected(i)))
            << config.name << ": row " << i / kColumns << ", column " << i % kColumns << " is "
            << c[i] << ", not " << product.expected(i).value;
      }
    }
  }

  void expect_right_both_ways(const Values& first, const Values& second) const {
    expect_right({first, second});
    expect_right({second, first});
  }

  // The slow path rounds once, so it shows as a whole patch of correctly rounded sums.
  static int slow_patches(const Product& product, const Rung& rung) {
    const std::vector<float> c = product.run(rung);
    int count = 0;
    for (int top = 0; top + kPatch <= kRows; top += kPatch) {
      for (int left = 0; left + kPatch <= kColumns; left += kPatch) {
        bool all_rounded_once = true;
        for (int i = 0; i < kPatch * kPatch; ++i) {
          const int at = (top + i / kPatch) * kColumns + left + i % kPatch;
          all_rounded_once &= c[at] == static_cast<float>(product.expected(at).value);
        }
        count += all_rounded_once;
      }
    }
    return count;
  }

  void expect_fast(const Product& product) const {
    expect_right(product);
    for (const Config<Args>& config : rungs_) {
      if (config.name == std::string("auto")) continue;  // which may use FP64 at this size
      EXPECT_EQ(slow_patches(product, config.rung), 0) << config.name;
    }
  }

  std::vector<Config<Args>> rungs_;
};

Values first_is(float first) {
  return [=](int, int depth, float normal) { return depth == 0 ? first : normal; };
}

TEST_F(SplitData, OnlyTheSmallValuesCountWhenALargeOneMeetsZero) {
  for (const float large : {0x1p12F, 0x1p17F, 0x1p21F, 0x1p30F, 0x1p45F, 0x1p127F}) {
    SCOPED_TRACE(large);
    expect_right_both_ways(first_is(large), first_is(0));
  }
}

TEST_F(SplitData, EachOperandsLargeValueMeetsTheOthersZero) {
  for (const float large : {0x1p14F, 0x1p17F, 0x1p25F}) {
    SCOPED_TRACE(large);
    const auto large_at = [=](int place) {
      return [=](int, int depth, float normal) {
        return depth > 1 ? std::copysign(1.0F, normal) + normal : depth == place ? large : 0;
      };
    };
    expect_right({large_at(0), large_at(1)});
  }
}

float spread(int line, int depth, float normal) {
  return std::ldexp(normal, (line * 37 + depth * depth * 11 + line * depth) % 61 - 30);
}

TEST_F(SplitData, IdentityKeepsEveryMagnitude) {
  expect_right_both_ways([](int line, int depth, float) { return line == depth ? 1.0F : 0; },
                         spread);
}

TEST_F(SplitData, SubnormalInputsCount) {
  expect_right_both_ways(times(0x1p-135F), times(0x1p100F));
  expect_right_both_ways(times(0x1p-118F), times(0x1p100F));
  expect_right_both_ways([](int, int, float) { return Limits::denorm_min(); }, times(0x1p120F));
  // These partners are small enough for TF32 parts, which must then keep every bit.
  for (const float tiny : {0x1p-148F, 0x1p-140F, 0x1p-126F}) {
    expect_right_both_ways(times(tiny), times(0x1p80F));
  }
}

TEST_F(SplitData, ResultsUnderflowGradually) {
  for (const float factor : {0x1p-58F, 0x1p-66F, 0x1p-100F}) {
    SCOPED_TRACE(factor);
    expect_right({times(factor), times(factor)});
  }
}

TEST_F(SplitData, TheLargestNumbersStayFinite) {
  expect_right_both_ways(
      [](int, int, float normal) { return std::copysign(Limits::max(), normal); },
      times(0x1p-100F));
}

TEST_F(SplitData, SumsBeyondTheRangeAreInfinite) {
  const Values huge = [](int, int, float normal) { return std::fabs(normal) * 0x1p70F; };
  expect_right({huge, huge});
}

float with_specials(int line, int depth, float normal) {
  if (line % 50 == 3 && depth == line) return Limits::infinity();
  if (line == 53 && depth == kDepth - 1) return -Limits::infinity();
  if (line == 139 && depth == 7) return Limits::quiet_NaN();
  return line % 9 == 0 ? 0 : normal;
}

TEST_F(SplitData, InfAndNanLandWhereFp32PutsThem) {
  expect_right_both_ways(with_specials, kNormal);
  expect_right({with_specials, with_specials});
}

TEST_F(SplitData, TheSlowPathAddsTheOldCOnce) {
  expect_right({with_specials, kNormal, -2});
  expect_right({first_is(0x1p45F), first_is(0), -2});
}

TEST_F(SplitData, OrdinaryDataStaysOnTheFastPath) {
  const Values with_faint = [](int, int depth, float normal) {
    return depth % 7 == 0 ? normal * 1e-20F : normal;
  };
  const Values rectified = [](int, int, float normal) { return std::fmax(normal, 0.0F); };
  const Values zero_lines = [](int line, int, float normal) { return line % 5 == 0 ? 0 : normal; };
  const Values scaled = [](int line, int, float normal) {
    return std::ldexp(normal, line % 81 - 40);
  };
  for (const Values& values : {kNormal, with_faint, rectified, zero_lines, scaled}) {
    expect_fast({values, with_faint});
  }
}

TEST_F(SplitData, SubnormalLinesStayOnTheFastPath) {
  expect_fast({times(0x1p-133F), times(0x1p33F)});
}

TEST_F(SplitData, CancellingSumsStayOnTheFastPath) {
  // Neighbouring terms cancel but for their last bits, and every line has faint values.
  const auto paired = [](float sign) {
    return [=](int line, int depth, float normal) {
      const int pair = depth / 2;
      const float size = std::sin(static_cast<float>(line + pair * 3)) + normal * 0x1p-22F;
      return depth < 8 ? normal * 1e-20F : depth % 2 == 0 ? size : sign * size;
    };
  };
  expect_fast({paired(1), paired(-1)});
}

// As in a softmax's gradient, each row has one large value, many small ones and some faint ones.
TEST_F(SplitData, ManySmallTermsTogetherClearTheirSum) {
  const Values rows = [](int, int depth, float normal) {
    return depth == 0 ? 0x1p15F : depth % 10 == 0 ? 0.1F : 0.3F + normal * 0x1p-12F;
  };
  const Values columns = [](int line, int depth, float normal) -> float {
    if (depth % 10 < 2) return 0;
    return line != 70 ? std::fabs(normal) : depth % 2 == 0 ? 1 : -1;
  };
  expect_fast({rows, columns});
}

TEST_F(SplitData, LargeTermsFarAlongClearTheirSum) {
  constexpr int kFar = 4500;
  const Values rows = [](int line, int depth, float normal) {
    return depth / 2 == kFar / 2 ? 2 + std::sin(static_cast<float>(line)) : normal * 0x1p-30F;
  };
  const Values columns = [](int line, int depth, float normal) -> float {
    return line != 70 ? normal : depth % 2 == 0 ? 1 : -1;
  };
  expect_fast({rows, columns, 0, kFar + 100});
}

TEST_F(SplitData, OneHardValueSlowsOnlyItsOwnPatches) {
  const Values one_wide_row = [](int line, int depth, float normal) {
    return line == 20 && depth == 0 ? 0x1p100F : normal;
  };
  const Product product(one_wide_row, first_is(0));
  for (const Config<Args>& config : rungs_) {
    if (config.name == std::string("auto")) continue;  // which may use FP64 at this size
    EXPECT_EQ(slow_patches(product, config.rung), kColumns / kPatch) << config.name;
  }
}

TEST_F(SplitData, EveryRunGivesTheSameBits) {
  const Product product(spread, spread);
  for (const Config<Args>& config : rungs_) {
    const std::vector<float> first = product.run(config.rung);
    for (int run = 0; run < 3; ++run) EXPECT_EQ(product.run(config.rung), first) << config.name;
  }
}

// A batch that takes long enough for a last kernel to redo its failures. Its products share their
// operands, so one reference serves them all.
class LongBatch {
 public:
  static constexpr int kBatch = 400;
  static constexpr int kLongDepth = 2500;
  static constexpr int kArea = kRows * kColumns;

  LongBatch(const Values& a, const Values& b, bool with_epilogue)
      : a_(draw(kRows, kLongDepth, a, 1)),
        b_(draw(kColumns, kLongDepth, b, 2)),
        old_(draw(kRows, kColumns, kNormal, 3)),
        bias_(draw(1, kColumns, kNormal, 4)),
        with_epilogue_(with_epilogue) {
    for (int i = 0; i < kArea; ++i) {
      Expected expected = reference(&a_[i / kColumns * kLongDepth], &b_[i % kColumns * kLongDepth],
                                    kLongDepth, with_epilogue ? -2.0 * old_[i] : 0);
      if (with_epilogue) {
        expected.tolerance += 4 * kRoundoff * std::fabs(bias_[i % kColumns]);
        expected.value += bias_[i % kColumns];
        if (expected.value < 0) expected.value = 0;
      }
      expected_.push_back(expected);
    }
  }

  std::vector<float> run(const Rung& rung, bool transpose_a, bool transpose_b) const {
    const OnDevice a(transpose_a ? by_depth(a_) : a_);
    const OnDevice b(transpose_b ? b_ : by_depth(b_));
    const OnDevice bias(bias_);
    std::vector<float> old;
    old.reserve(std::size_t{kBatch} * kArea);
    for (int i = 0; i < kBatch; ++i) old.insert(old.end(), old_.begin(), old_.end());
    const OnDevice c(old);
    Args args{kRows,
              kColumns,
              kLongDepth,
              a.data(),
              transpose_a ? kRows : kLongDepth,
              b.data(),
              transpose_b ? kLongDepth : kColumns,
              c.data(),
              kColumns};
    args.transpose_a = transpose_a;
    args.transpose_b = transpose_b;
    args.batch = kBatch;
    args.stride_c = kArea;
    if (with_epilogue_) {
      args.beta = -2;
      args.bias = bias.data();
      args.activation = Activation::relu;
    }
    launch_in_dirty_workspace(rung, args);
    return c.read();
  }

  // Of the first product. FP64 gives nearly all its sums so, and parts give few.
  int rounded_once(const std::vector<float>& c) const {
    int count = 0;
    for (int i = 0; i < kArea; ++i) count += c[i] == static_cast<float>(expected_[i].value);
    return count;
  }

  void expect_right(const std::vector<float>& c) const {
    for (int i = 0; i < kBatch * kArea; ++i) {
      if (matches(c[i], expected_[i % kArea])) continue;
      FAIL() << "product " << i / kArea << ", row " << i % kArea / kColumns << ", column "
             << i % kColumns << " is " << c[i] << ", not " << expected_[i % kArea].value;
    }
  }

 private:
  static std::vector<float> by_depth(const std::vector<float>& by_line) {
    const std::size_t lines = by_line.size() / kLongDepth;
    std::vector<float> values(by_line.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = by_line[i % lines * kLongDepth + i / lines];
    }
    return values;
  }

  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<float> old_;
  std::vector<float> bias_;
  bool with_epilogue_;
  std::vector<Expected> expected_;
};

class SplitRedo : public SplitData {
 protected:
  // Both sizes of tile, with some tiles cut along K. The layouts take turns.
  void expect_redone(const LongBatch& batch, int layouts = 2) const {
    for (int layout = 0; layout < layouts; ++layout) {
      const char* name = layout % 2 == 0 ? "packed_256x256_aligned" : "packed_128x128_even";
      SCOPED_TRACE(testing::Message() << name << ", layout " << layout);
      batch.expect_right(batch.run(named(name), layout % 2 == 1, layout == 1 || layout == 2));
    }
  }

  const Rung& named(const std::string& name) const {
    return std::ranges::find(rungs_, name, &Config<Args>::name)->rung;
  }
};

// Each line peaks somewhere else, and falls through the whole of FP32's range.
float decay(int line, int depth, float /*normal*/) {
  return std::exp(-0.1F * std::fabs(static_cast<float>(depth - 16 * line)));
}

TEST_F(SplitRedo, ScatteredInfAndNanGetTheWholeEpilogue) {
  const Values one_inf = [](int line, int depth, float normal) {
    return line == 30 && depth == 2000 ? Limits::infinity() : normal;
  };
  expect_redone({one_inf, with_specials, true});
}

TEST_F(SplitRedo, LoneSquaresGetAllTheirTermsAndTheWholeEpilogue) {
  // Only sums of these lines lack a large term. Two squares share a tile, and one is on the edge.
  const Values rows = [](int line, int depth, float normal) {
    return depth == 0 && (line == 20 || line == 90 || line == 149) ? 0x1p45F : normal;
  };
  const Values columns = [](int line, int depth, float normal) {
    return depth == 0 && (line == 70 || line == 139) ? 0 : normal;
  };
  expect_redone({rows, columns, true}, 4);
}

TEST_F(SplitRedo, InfInEverySquareOrEverywhere) {
  const Values in_every_square = [](int line, int depth, float normal) {
    return line % kPatch == 5 && depth == line ? -Limits::infinity() : normal;
  };
  expect_redone({in_every_square, kNormal, false}, 1);
  const Values all_inf = [](int, int, float) { return Limits::infinity(); };
  const Values one_sign = [](int line, int, float normal) {
    return line % 3 == 0 ? normal : std::copysign(normal, line % 3 == 1 ? 1.0F : -1.0F);
  };
  expect_redone({all_inf, one_sign, false}, 1);
}

TEST_F(SplitRedo, TilesThatNoPartsCarryAreRightInEveryLayout) {
  const Values too_wide = [](int, int depth, float normal) {
    return depth == 0 ? 0x1p100F : normal * 0x1p-110F;
  };
  const Values large = [](int, int depth, float normal) {
    return depth == 0 ? 0 : normal * 0x1p105F;
  };
  expect_redone({too_wide, large, true}, 4);
}

TEST_F(SplitRedo, FaintValuesCountUnlessTheyMeetZeros) {
  // Lines have one to six faint values. Some share a unit of the first pass, and some do not.
  const Values few_faint = [](int line, int depth, float normal) -> float {
    if (depth == 0) return 1;
    const int step = line % 4 == 3 ? 1 : 408;
    const int from = depth - 1 - line;
    return from >= 0 && from % step == 0 && from / step <= line % 6 ? normal * 0x1p-36F : 0;
  };
  const Values sparse = [](int line, int depth, float normal) {
    return depth > 0 && (depth + 7 * line) % 1999 == 0 ? normal : 0;
  };
  expect_redone({few_faint, sparse, false}, 1);
  expect_redone({sparse, few_faint, false}, 1);
  // With one faint value in a line and one partner in all, no other failure hides a wrong pass.
  const Values one_faint = [](int line, int depth, float normal) -> float {
    return depth == 0 ? 1 : depth == 1200 + line ? normal * 0x1p-36F : 0;
  };
  const Values one_partner = [](int line, int depth, float) -> float {
    return depth == 1 || (line == 70 && depth == 1237) ? 1 : 0;
  };
  expect_redone({one_faint, one_partner, false}, 1);
  expect_redone({one_partner, one_faint, false}, 1);
}

TEST_F(SplitRedo, GradedLinesGetTheWholeEpilogueOnce) {
  // Each line has a scale of its own. One also holds Inf, which leaves its tiles to FP64.
  const auto graded = [](int sign) {
    return [=](int line, int depth, float normal) {
      if (sign > 0 && line == 140 && depth == 9) return Limits::infinity();
      return std::ldexp(normal, sign * (depth / 50 - 25) + line % 7 - 6);
    };
  };
  expect_redone({graded(1), graded(-1), true}, 4);

  const LongBatch plain(graded(1), graded(-1), false);
  const std::vector<float> c = plain.run(named("packed_256x256_none"), false, false);
  plain.expect_right(c);
  EXPECT_LT(plain.rounded_once(c), LongBatch::kArea * 3 / 4) << "FP64 did what TF32 should have";
}

TEST_F(SplitRedo, GradedLinesAreRightOnBothSidesOfTheLimitOfTf32) {
  // The large values meet zeros, but for one K tile of one sum in each square.
  const auto beside = [](int largest, int own_k_tile) {
    return [=](int line, int depth, float normal) {
      const bool large = depth / 32 == own_k_tile || (line % 16 == 0 && depth / 32 == 2);
      return large ? std::ldexp(1.99F, largest) : depth < 96 ? 0 : normal;
    };
  };
  for (const int largest : {38, 40}) {
    expect_redone({beside(largest, 0), beside(largest, 1), false}, 1);
  }
}

TEST_F(SplitRedo, DecayingLinesAreRightAndRepeat) {
  const LongBatch batch(decay, decay, false);
  expect_redone(batch);
  const Rung& rung = named("packed_256x256_even");
  EXPECT_TRUE(batch.run(rung, false, false) == batch.run(rung, false, false));
}

}  // namespace
}  // namespace rungs::matmul::f32
