// Gives every rung in the registry a test, family/type.rung, over its family's test shapes.
#include <cstdio>

#include "support.hpp"

namespace rungs::harness {
namespace {

constexpr std::uint64_t kSeed = 2;

class RungTest : public testing::Test {
 public:
  RungTest(const Family& family, const Ladder& ladder, const Contender& rung)
      : family_(family), ladder_(ladder), rung_(rung) {}

  void TestBody() override {
    if (rung_.needs.processor == Processor::gpu) {
      RUNGS_SKIP_WITHOUT_GPU();
    }
    if (const std::string why = why_unavailable(rung_); !why.empty()) GTEST_SKIP() << why;

    int taken = 0;
    for (const std::string& shape : test_shapes(family_, kSeed)) {
      std::vector<Case> cases{
          {&ladder_, rung_, ladder_.fit_shape ? ladder_.fit_shape(shape) : shape}};
      for (const Contender& config : rung_.configs)
        cases.push_back({&ladder_, config, cases[0].shape});
      const std::vector<Outcome> outcomes = run_cases(cases, {.seed = kSeed});
      for (std::size_t i = 0; i < cases.size(); ++i) {
        EXPECT_FALSE(outcomes[i].failed()) << cases[i].name() << ": " << outcomes[i].message;
      }
      taken += outcomes[0].status != Status::skipped;
    }
    EXPECT_GT(taken, 0) << "it declined every shape";
  }

 private:
  const Family& family_;
  const Ladder& ladder_;
  const Contender& rung_;
};

void register_rung_tests() {
  for (const Family& family : families()) {
    for (const Ladder& ladder : family.ladders) {
      const std::string suite = family.name + "/" + ladder.type;
      for (const Contender& rung : ladder.contenders) {
        testing::RegisterTest(suite.c_str(), rung.name.c_str(), nullptr, nullptr, __FILE__,
                              __LINE__, [&] { return new RungTest(family, ladder, rung); });
      }
    }
  }
}

}  // namespace
}  // namespace rungs::harness

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  rungs::harness::register_rung_tests();
  const int status = RUN_ALL_TESTS();
  if (!GTEST_FLAG_GET(list_tests) && testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    std::fputs("rungs_tests: the filter matches no test\n", stderr);
    return 2;
  }
  return status;
}
