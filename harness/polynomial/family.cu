// The polynomial activation's shapes, operands, reference and ladder.
#include "core/arrays.hpp"
#include "core/elementwise.hpp"
#include "rungs/harness/shape.hpp"
#include "rungs/polynomial.hpp"

namespace rungs::harness {
namespace {

using polynomial::f32::Args;
using polynomial::f32::kMaxDegree;

struct Shape {
  static constexpr std::string_view kSuffix = "_degree";

  Index count;
  Index degree = kMaxDegree;

  static Shape parse(std::string_view text) {
    const std::size_t at = text.find(kSuffix);
    if (at == std::string_view::npos) return {parse_count(text)};
    return {parse_count(text.substr(0, at)),
            parse_sizes(text.substr(at + kSuffix.size()), "DEGREE", {0, kMaxDegree}).front()};
  }

  std::string text() const {
    const std::string suffix = std::string(kSuffix) + std::to_string(degree);
    return std::to_string(count) + (degree == kMaxDegree ? "" : suffix);
  }
};

// In either order of evaluation, a term passes through at most 2 * degree roundings.
void expect_polynomial(const Problem& problem, const Args& args) {
  expect_each(problem, [=] RUNGS_PORTABLE(Index i) {
    double sum = 0;
    double magnitude = 0;
    double power = 1;
    for (int term = 0; term <= args.degree; ++term, power *= args.input[i]) {
      sum += args.coefficients[term] * power;
      magnitude += std::fabs(args.coefficients[term] * power);
    }
    return Expected{sum, (2 * args.degree + 1) * kF32Roundoff * magnitude};
  });
}

class PolynomialProblem : public ProblemOf<Args> {
 public:
  PolynomialProblem(const std::string& shape, Processor processor)
      : ProblemOf(processor), shape_(Shape::parse(shape)) {
    add_input("input", Element::f32, {1, shape_.count});
    add_output("output", Element::f32, {1, shape_.count});
  }

  Args args() const override {
    Args args{.count = shape_.count,
              .degree = static_cast<int>(shape_.degree),
              .input = inputs()[0].data<float>(),
              .output = output().data<float>()};
    // All different and none tiny, past the degree too, so that each misplaced term shows.
    for (int term = 0; term <= kMaxDegree; ++term) {
      args.coefficients[term] = (term % 2 == 0 ? 1.0F : -1.0F) / (term + 2);
    }
    return args;
  }
  Cost cost() const override { return {2.0 * shape_.degree * shape_.count, 2 * output().bytes()}; }
  bool has_exact_pass() const override { return false; }
  void compute_reference(const Draw& /*draw*/) override { expect_polynomial(*this, args()); }

 private:
  Shape shape_;
};

}  // namespace

Family polynomial_family() {
  Family family =
      array_family(against_copy(ladder_of<Args, PolynomialProblem>("polynomial", "f32")));
  family.shape_form = "COUNT[_degreeD], with D from 0 to 15 (the default)";
  family.canonical_shape = [](std::string_view text) { return Shape::parse(text).text(); };
  for (int degree = 0; degree < kMaxDegree; ++degree) {
    family.edge_shapes.push_back(Shape{67, degree}.text());
  }
  return family;
}

}  // namespace rungs::harness
