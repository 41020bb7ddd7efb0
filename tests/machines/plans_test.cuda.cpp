// On every card, plan() gives a plan that launches, or says why not.
#include "rungs/plan.hpp"

#include <fmt/format.h>

#include "machines/on_each_card.hpp"

namespace rungs::mock {
namespace {

using testing::HasSubstr;

// A null pointer in a problem stands for 16 bytes' alignment.
constexpr std::uintptr_t kOperand = 0x10010;
constexpr std::uintptr_t kWorkspace = 0x20000;

template <class T>
T* address(std::uintptr_t value) {
  return reinterpret_cast<T*>(value);  // NOLINT(performance-no-int-to-ptr)
}

template <class Type>
Operands<matmul::Arguments<Type>> operands_of(const matmul::Arguments<Type>& problem) {
  using In = Type::In;
  return {.a = address<In>(kOperand),
          .b = address<In>(kOperand),
          .c = address<typename Type::Out>(kOperand),
          .scale_a = problem.scale_a,
          .scale_b = problem.scale_b};
}

template <class T>
Operands<softmax::Arguments<T>> operands_of(const softmax::Arguments<T>& /*problem*/) {
  return {address<T>(kOperand), address<T>(kOperand)};
}

Operands<conv2d::f32::Args> operands_of(const conv2d::f32::Args& /*problem*/) {
  return {address<float>(kOperand), address<float>(kOperand), address<float>(kOperand)};
}

template <class Type>
matmul::Arguments<Type> product(int m, int n, int k) {
  matmul::Arguments<Type> problem{.m = m, .n = n, .k = k, .lda = k, .ldb = k, .ldc = n};
  problem.transpose_b = true;
  if (std::is_same_v<Type, matmul::E4m3>)
    problem.scale_a = problem.scale_b = address<float>(kOperand);
  return problem;
}

class Plans : public OnEachCard {
 protected:
  template <class Args>
  static void check(const Args& problem) {
    for (const Entry<Args>& rung : ladder<Args>()) {
      if (rung.needs.processor != Processor::gpu || !rung.rung) continue;
      for (const std::size_t limit : {kNoWorkspaceLimit, std::size_t{1} << 20}) {
        SCOPED_TRACE(std::string(rung.file) + ", limit " + std::to_string(limit));
        const Plan<Args> planned = plan(problem, limit, rung.name);
        const Status& status = planned.status();
        EXPECT_EQ(take_record().launches, 0);
        if (!card_has(rung.needs)) {
          EXPECT_EQ(status.code, Code::unsupported);
          EXPECT_THAT(status.message,
                      HasSubstr(fmt::format("needs compute capability {}.{}", rung.needs.sm / 10,
                                            rung.needs.sm % 10)));
        } else if (status.ok()) {
          EXPECT_LE(planned.workspace_bytes(), limit);
          const Status ran = run(planned, operands_of(problem), address<void>(kWorkspace),
                                 planned.workspace_bytes(), nullptr);
          const Record record = take_record();
          EXPECT_TRUE(ran.ok()) << ran.message;
          EXPECT_THAT(record.refusals, testing::IsEmpty());
          EXPECT_GT(record.launches, 0);
        } else {
          EXPECT_NE(rung.name, "auto") << status.message;
          EXPECT_THAT(status.code, testing::AnyOf(Code::unsupported, Code::small_workspace))
              << status.message;
        }
      }
    }
  }

  template <class... Types>
  static void check_products(int m, int n, int k) {
    (check(product<Types>(m, n, k)), ...);
  }
};

TEST_P(Plans, OfMatmul) {
  using namespace matmul;
  for (const auto& [m, n, k] :
       {std::array{4096, 4096, 4096}, {16, 16, 65536}, {1, 4096, 1024}, {96, 96, 200}}) {
    check_products<F32, Tf32, Bf16, F16, E4m3, F64>(m, n, k);
  }
}

// Loading a kernel may wait for the device, which a run must never do.
TEST_P(Plans, LoadTheKernelsOfEveryBeta) {
  const auto problem = product<matmul::F16>(4096, 4096, 4096);
  take_record();
  const auto planned = plan(problem);
  const Record rehearsed = take_record();
  auto operands = operands_of(problem);
  for (const float beta : {0.0F, 1.0F}) {
    operands.beta = beta;
    ASSERT_TRUE(
        run(planned, operands, address<void>(kWorkspace), planned.workspace_bytes(), nullptr).ok());
    EXPECT_THAT(take_record().kernels, testing::AllOf(testing::SizeIs(testing::Gt(0)),
                                                      testing::IsSubsetOf(rehearsed.kernels)));
  }
}

// The CUDA cores would cut this K, through a workspace.
TEST_P(Plans, OfF32WidenOnlyOnAHopperWithFastFp64) {
  const bool widens = plan(product<matmul::F32>(64, 64, 200)).workspace_bytes() == 0;
  EXPECT_EQ(widens, card().sm == 90 && card().fp32_per_fp64 == 2);
}

// Only the INT8 method asks for more than 64 MiB.
TEST_P(Plans, OfF64TakeInt8OnlyWhereItWins) {
  const auto takes_int8 = [](int m, int n, int k, std::size_t limit = kNoWorkspaceLimit) {
    const auto planned = plan(product<matmul::F64>(m, n, k), limit);
    EXPECT_LE(planned.workspace_bytes(), limit);
    return planned.workspace_bytes() > std::size_t{64} << 20;
  };
  const bool hopper = card().sm == 90;
  EXPECT_EQ(takes_int8(4095, 4097, 4093), hopper);
  EXPECT_EQ(takes_int8(8192, 8192, 8192), hopper);
  EXPECT_EQ(takes_int8(50000, 50000, 50000, 2'000'000'000), hopper);
  EXPECT_FALSE(takes_int8(2048, 2048, 2048));
  EXPECT_FALSE(takes_int8(16384, 16384, 256));
  EXPECT_FALSE(takes_int8(256, 16384, 16384));
  EXPECT_FALSE(takes_int8(8192, 8192, 8192, 210'000'000));
}

TEST_P(Plans, OfSoftmax) {
  for (const int columns : {100, 1 << 17, 1 << 22}) {
    check(softmax::f32::Args{.rows = 8, .columns = columns});
    check(softmax::bf16::Args{.rows = 8, .columns = columns});
  }
}

TEST_P(Plans, OfConvolution) {
  for (const int groups : {1, 64}) {
    check(conv2d::f32::Args{{.batch = 32,
                             .channels = 64,
                             .image{56, 56},
                             .filters = 64,
                             .filter{3, 3},
                             .groups = groups}});
  }
}

TEST_P(Plans, SayWhenTheDriverCannotCompileThePtx) {
  const softmax::f32::Args problem{.rows = 8, .columns = 100};
  const bool has_machine_code = std::ranges::any_of(compiled_kernels(), [](const auto& named) {
    return std::ranges::any_of(named.second.images, [](const Image& image) {
      return !image.is_ptx && !image.only_sm && image.runs_on(card().sm);
    });
  });
  driver_is_old = true;
  const Status status = plan(problem).status();
  EXPECT_EQ(status.code, has_machine_code ? Code::ok : Code::unsupported);
  if (!has_machine_code) {
    EXPECT_THAT(status.message, HasSubstr("RUNGS_ARCHITECTURES"));
  }
}

RUNGS_ON_EACH_CARD(Plans);

}  // namespace
}  // namespace rungs::mock
