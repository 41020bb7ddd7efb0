// One test for each plain rung in the registry: the gate, on its family's small test shapes.
#include <gtest/gtest.h>

#include <cstdlib>

#include "rungs/harness/run.hpp"

// Fresh memory reads as NaN. The fibers' stacks are unknown to ASan, so it must not move frames.
extern "C" const char* __asan_default_options() {
  return "malloc_fill_byte=255:max_malloc_fill_size=16777216:detect_stack_use_after_return=0:"
         "detect_leaks=0";
}

namespace rungs::harness {
namespace {

constexpr Cost kLargest{.flops = 5e6, .bytes = 1e6};

class RungTest : public testing::Test {
 public:
  explicit RungTest(Case subject) : subject_(std::move(subject)) {}

 private:
  void TestBody() override {
    int checked = 0;
    for (const std::string& shape : test_shapes(find_family(subject_.ladder->family), 1)) {
      subject_.shape = shape;
      const Cost cost = subject_.make_problem()->cost();
      if (cost.flops > kLargest.flops || cost.bytes > kLargest.bytes) continue;
      const Outcome outcome = run_case(subject_);
      EXPECT_FALSE(outcome.failed()) << subject_.name() << ": " << outcome.message;
      if (outcome.status != Status::skipped) ++checked;
    }
    EXPECT_GT(checked, 0) << "it takes none of its family's small shapes";
  }

  Case subject_;
};

void register_tests(const Ladder& ladder) {
  for (const Contender& contender : ladder.contenders) {
    if (contender.role == Role::yardstick || !contender.bind) continue;
    testing::RegisterTest((ladder.family + "/" + ladder.type).c_str(), contender.name.c_str(),
                          nullptr, nullptr, __FILE__, __LINE__,
                          [subject = Case{&ladder, contender}] { return new RungTest(subject); });
  }
}

}  // namespace
}  // namespace rungs::harness

int main(int argc, char** argv) {
  setenv("RUNGS_SANITIZER", "1", 1);  // without guard zones, ASan sees a stray read too
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  for (const auto& family : rungs::harness::families()) {
    for (const auto& ladder : family.ladders) rungs::harness::register_tests(ladder);
  }
  const int status = RUN_ALL_TESTS();
  return testing::UnitTest::GetInstance()->test_to_run_count() > 0 ? status : 2;
}
