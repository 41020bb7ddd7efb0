#include "matmul/problem.hpp"

#include "matmul/product.hpp"
#include "rungs/harness/loops.hpp"

namespace rungs::harness {
namespace {

Element input_element(MatmulType type) {
  if (type == MatmulType::bf16) return Element::bf16;
  if (type == MatmulType::f16) return Element::f16;
  return type == MatmulType::e4m3 ? Element::e4m3 : Element::f32;
}

Element output_element(MatmulType type) {
  return type == MatmulType::e4m3 ? Element::bf16 : input_element(type);
}

// The error allowed in a sum of `depth` products, as a fraction of the largest partial sum.
double relative_bound(MatmulType type, double depth) {
  // Rounding to nearest errs either way, so errors add like a random walk.
  if (type == MatmulType::f32) return 4 * (std::sqrt(depth) + 1) * kF32Roundoff;
  // Tensor cores truncate, so their errors all add up.
  const double truncation = (depth / 2 + 16) * kF32Roundoff;
  // TF32 rounds the operands themselves; FP8 units keep about 13 bits within a stretch of K.
  return type == MatmulType::tf32 || type == MatmulType::e4m3 ? truncation + 0x1p-9 : truncation;
}

// Powers of two, so that the exact pass stays exact; never 1, nor equal, so that each one counts.
void draw_scales(Tensor& scales, const Draw& draw) {
  const View view = scales.view();
  const int shift = static_cast<int>(seed_for(scales, draw) % 3);
  for_each(scales.processor(), view.count(),
           [=] RUNGS_PORTABLE(Index i) { view.set(i, i == 0 ? std::ldexp(2.0, shift) : 0.03125); });
}

void widen(const Tensor& from, const Tensor& to) {
  const View view = from.view();
  auto* wide = to.data<double>();
  for_each(from.processor(), view.count(), [=] RUNGS_PORTABLE(Index i) { wide[i] = view.get(i); });
}

void square(const Tensor& tensor) {
  auto* values = tensor.data<double>();
  for_each(tensor.processor(), tensor.view().count(),
           [=] RUNGS_PORTABLE(Index i) { values[i] *= values[i]; });
}

// Turns the sums of products, and of their squares, into the expected C and its tolerance.
void finish_reference(const Problem& problem, const MatmulShape& shape, const float* scales,
                      double bound, bool exact) {
  const View old_c = problem.output().view();
  auto* expected = problem.expected().data<double>();
  auto* tolerance = problem.tolerance().data<double>();
  const double alpha = shape.alpha;
  const double beta = shape.beta;
  for_each(problem.processor(), old_c.count(), [=] RUNGS_PORTABLE(Index i) {
    const double factor = scales ? alpha * scales[0] * scales[MatmulProblem::kScaleSpacing] : alpha;
    const double product = factor * expected[i];
    const double carried = beta == 0 ? 0 : beta * old_c.get(i);
    expected[i] = product + carried;
    if (exact) return;
    const double wander = std::fabs(factor) * std::sqrt(tolerance[i]);
    tolerance[i] =
        bound * (std::fabs(product) + 2 * wander) + 4 * kF32Roundoff * std::fabs(carried);
  });
}

}  // namespace

MatmulProblem::MatmulProblem(MatmulType type, const std::string& shape, Processor processor)
    : Problem(processor),
      type_(type),
      shape_(MatmulShape::parse(shape)),
      a_(add_input("A", input_element(type), layout(shape_.m, shape_.k, shape_.transpose_a))),
      b_(add_input("B", input_element(type), layout(shape_.k, shape_.n, shape_.transpose_b))),
      c_(add_output("C", output_element(type), layout(shape_.m, shape_.n))) {
  if (type == MatmulType::e4m3) add_input("the scales", Element::f32, {1, kScaleSpacing + 1});
}

Layout MatmulProblem::layout(Index rows, Index columns, bool transposed) const {
  if (transposed) std::swap(rows, columns);
  return {rows, columns, shape_.leading_dimension(columns), shape_.offset};
}

Cost MatmulProblem::cost() const {
  const auto bytes = [](const Tensor& tensor) {
    return static_cast<double>(tensor.view().count()) * bytes_of(tensor.view().element);
  };
  return {2.0 * shape_.m * shape_.n * shape_.k,
          bytes(a_) + bytes(b_) + bytes(c_) * (reads_output() ? 2 : 1)};
}

void MatmulProblem::draw_inputs(const Draw& draw) {
  // Scaled along the rows of A and the columns of B, however they are stored.
  fill_random(a_, draw, shape_.transpose_a ? ScaledAlong::columns : ScaledAlong::rows);
  fill_random(b_, draw, shape_.transpose_b ? ScaledAlong::rows : ScaledAlong::columns);
  if (type_ == MatmulType::e4m3) draw_scales(inputs()[2], draw);
}

void MatmulProblem::reset_output(const Draw& draw) {
  if (reads_output()) return fill_random(c_, {draw.seed, Inputs::normal, draw.exact});
  c_.poison();
}

bool MatmulProblem::has_exact_pass() const {
  // Factors such as 0.1 round, and each rung may apply them in its own order.
  const auto is_simple = [](float factor) {
    return std::fabs(factor) <= 4 && factor * 4 == std::rint(factor * 4);
  };
  return is_simple(shape_.alpha) && is_simple(shape_.beta);
}

std::string MatmulProblem::declines(Inputs inputs) const {
  const bool wide = inputs == Inputs::scaled || inputs == Inputs::spread;
  if (wide && (type_ == MatmulType::f16 || type_ == MatmulType::e4m3)) {
    return "such inputs are beyond the type's range";
  }
  return inputs == Inputs::special && type_ == MatmulType::e4m3 ? "the type has no infinity" : "";
}

double MatmulProblem::reference_scratch_bytes() const {
  return sizeof(double) * (1.0 * shape_.m + shape_.n) * shape_.k;
}

void MatmulProblem::compute_reference(const Draw& draw) {
  Tensor a("A", Element::f64, {a_.view().rows, a_.view().columns}, a_.memory());
  Tensor b("B", Element::f64, {b_.view().rows, b_.view().columns}, b_.memory());
  a.allocate();
  b.allocate();
  widen(a_, a);
  widen(b_, b);
  product_f64(shape_, a, b, expected());
  if (!draw.exact) {
    square(a);
    square(b);
    product_f64(shape_, a, b, tolerance());
  }
  if (reads_output()) reset_output(draw);
  finish_reference(*this, shape_, args_as<Untyped>().scale_a, relative_bound(type_, shape_.k),
                   draw.exact);
}

}  // namespace rungs::harness
