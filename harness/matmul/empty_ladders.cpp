// Types that have no rung yet.
#include "rungs/ladder.hpp"
#include "rungs/matmul.hpp"

namespace rungs {
template <class Args>
__attribute__((weak)) std::span<const Entry<Args>> ladder() {
  return {};
}
template std::span<const Entry<matmul::tf32::Args>> ladder();
template std::span<const Entry<matmul::f16::Args>> ladder();
template std::span<const Entry<matmul::e4m3::Args>> ladder();
}  // namespace rungs
