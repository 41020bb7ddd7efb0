// Division by a number that is fixed at launch, as a multiplication and a shift (Granlund and
// Montgomery, 1994). A GPU has no integer divider, and spends some twenty instructions otherwise.
#pragma once

#include <bit>
#include <cstdint>

#include "common/arithmetic.hpp"

namespace rungs {

// The divisor is positive, and a dividend is not negative.
class Divisor {
 public:
  constexpr explicit Divisor(int value)
      : value_(value),
        shift_(std::bit_width(value - 1U)),
        multiplier_((((std::uint64_t{1} << shift_) - value) << 32) / value + 1) {}

  [[nodiscard]] RUNGS_HOST_DEVICE constexpr int value() const { return value_; }

  RUNGS_HOST_DEVICE friend constexpr int operator/(int dividend, const Divisor& divisor) {
    const std::uint32_t bits = dividend;
    const std::uint32_t high = std::uint64_t{bits} * divisor.multiplier_ >> 32;
    return static_cast<int>((high + bits) >> divisor.shift_);
  }
  RUNGS_HOST_DEVICE friend constexpr int operator%(int dividend, const Divisor& divisor) {
    return dividend - dividend / divisor * divisor.value_;
  }

 private:
  int value_;
  int shift_;
  std::uint32_t multiplier_;
};

}  // namespace rungs
