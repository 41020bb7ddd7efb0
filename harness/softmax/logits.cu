#include "softmax/logits.hpp"

#include "rungs/harness/loops.hpp"

namespace rungs::harness {
namespace {

RUNGS_PORTABLE float special_logit(SpecialRow kind, Index column, Index columns,
                                   Index chosen_column, float normal) {
  constexpr float kLarge = 1e4F;
  switch (kind) {
    case SpecialRow::high:
      return normal + kLarge;
    case SpecialRow::low:
      return normal - kLarge;
    case SpecialRow::half_masked:
      return normal > 0 ? -INFINITY : normal;
    case SpecialRow::causal:
      return column > chosen_column ? -INFINITY : normal;
    case SpecialRow::only_last:
      return column < columns - 1 ? -INFINITY : normal;
    case SpecialRow::first_wins:
      return column == 0 ? kLarge : normal - kLarge;
    case SpecialRow::rising:
      return 120.0F * column / columns;
    case SpecialRow::lowest:
      return -3e38F;
    case SpecialRow::fully_masked:
      return -INFINITY;
    case SpecialRow::with_nan:
      return column == chosen_column ? NAN : normal;
    case SpecialRow::with_infinity:
      return column == chosen_column ? INFINITY : normal;
  }
  return normal;
}

}  // namespace

void draw_logits(Tensor& logits, const Draw& draw) {
  const View view = logits.view();
  const std::uint64_t seed = seed_for(logits, draw);
  const Inputs inputs = draw.inputs;
  for_each(logits.processor(), view.count(), [=] RUNGS_PORTABLE(Index i) {
    const Index row = i / view.columns;
    const std::uint64_t bits = random_bits(seed, i);
    const std::uint64_t row_bits = random_bits(~seed, row);
    if (inputs == Inputs::special) {
      view.set(i, special_logit(static_cast<SpecialRow>(row % kSpecialRows), i % view.columns,
                                view.columns, row_bits % view.columns, normal_from(bits)));
    } else {
      // Without a level of its own, one long row's sum would pass for another's.
      const float level = 2 * uniform_from(row_bits);
      view.set(i, level + (inputs == Inputs::positive ? uniform_from(bits) : normal_from(bits)));
    }
  });
}

}  // namespace rungs::harness
