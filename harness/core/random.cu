#include "rungs/harness/random.hpp"

#include "rungs/harness/loops.hpp"

namespace rungs::harness {
namespace {

RUNGS_PORTABLE int exponent_within(std::uint64_t bits, int reach) {
  return static_cast<int>(bits % (2 * reach + 1)) - reach;
}

// About three in a tensor, so that most of a product stays finite.
RUNGS_PORTABLE double sometimes_special(std::uint64_t bits, Index count) {
  const std::uint64_t lot = mix(bits) % (count < 64 ? 64 : count);
  if (lot == 0) return NAN;
  if (lot <= 2) return lot == 1 ? INFINITY : -INFINITY;
  return mix(bits + 1) % 64 == 0 ? 0 : normal_from(bits);
}

RUNGS_PORTABLE double random_value(const Draw& draw, const View& view, ScaledAlong along, Index i) {
  const std::uint64_t bits = random_bits(draw.seed, i);
  if (draw.exact) return (bits >> 63 ? -1.0 : 1.0) * (1 + static_cast<std::uint32_t>(bits) % 3);
  switch (draw.inputs) {
    case Inputs::positive:
      return uniform_from(bits);
    case Inputs::scaled: {
      const Index line = along == ScaledAlong::rows ? i / view.columns : i % view.columns;
      return ldexpf(normal_from(bits), exponent_within(random_bits(~draw.seed, line), 40));
    }
    case Inputs::spread:
      return ldexpf(normal_from(bits), exponent_within(mix(bits), 30));
    case Inputs::special:
      return sometimes_special(bits, view.count());
    default:
      return normal_from(bits);
  }
}

}  // namespace

std::uint64_t seed_for(const Tensor& tensor, const Draw& draw) {
  std::uint64_t seed = draw.seed;
  for (const char letter : tensor.name()) seed = random_bits(seed, letter);
  return seed;
}

void fill_random(Tensor& tensor, const Draw& draw, ScaledAlong along) {
  const View view = tensor.view();
  const Draw own{seed_for(tensor, draw), draw.inputs, draw.exact};
  for_each(tensor.processor(), view.count(),
           [=] RUNGS_PORTABLE(Index i) { view.set(i, random_value(own, view, along, i)); });
}

}  // namespace rungs::harness
