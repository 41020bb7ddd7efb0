// Element types chosen at run time, read and written as doubles on the CPU and the GPU alike.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "rungs/rung.hpp"

#ifdef __CUDACC__
#define RUNGS_PORTABLE __host__ __device__
#else
#define RUNGS_PORTABLE
#endif

namespace rungs::harness {

enum class Element { f64, f32, bf16, f16, e4m3, u8, u32, u64 };

// Rounding to FP32 changes a value by at most this fraction.
inline constexpr double kF32Roundoff = 0x1p-24;

RUNGS_PORTABLE constexpr int bytes_of(Element element) {
  if (element == Element::f64 || element == Element::u64) return 8;
  if (element == Element::f32 || element == Element::u32) return 4;
  return element == Element::bf16 || element == Element::f16 ? 2 : 1;
}

// A floating-point format narrower than FP32.
struct NarrowFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity;  // without it, only the largest bit pattern is special: NaN

  RUNGS_PORTABLE constexpr int lowest_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  RUNGS_PORTABLE constexpr unsigned sign_bit() const {
    return 1U << (exponent_bits + fraction_bits);
  }
  RUNGS_PORTABLE constexpr unsigned first_special() const {
    return sign_bit() - (has_infinity ? 1U << fraction_bits : 1U);
  }

  // Rounds to nearest, ties to even.
  RUNGS_PORTABLE unsigned encode(double value) const {
    if (std::isnan(value)) return sign_bit() - 1;
    const unsigned sign = std::signbit(value) ? sign_bit() : 0;
    const double size = std::fabs(value);
    if (size > 0x1p128) return sign | first_special();
    const int exponent =
        size < std::ldexp(1.0, lowest_exponent()) ? lowest_exponent() : std::ilogb(size);
    const auto steps = static_cast<unsigned>(std::rint(std::ldexp(size, fraction_bits - exponent)));
    const unsigned bits = ((exponent - lowest_exponent()) << fraction_bits) + steps;
    return sign | (bits < first_special() ? bits : first_special());
  }

  RUNGS_PORTABLE double decode(unsigned bits) const {
    const double sign = bits & sign_bit() ? -1 : 1;
    bits &= sign_bit() - 1;
    if (bits >= first_special()) {
      return has_infinity && bits == first_special() ? sign * INFINITY : NAN;
    }
    const int binade = bits >> fraction_bits == 0 ? 0 : static_cast<int>(bits >> fraction_bits) - 1;
    return sign * std::ldexp(static_cast<double>(bits - (binade << fraction_bits)),
                             binade + lowest_exponent() - fraction_bits);
  }
};

RUNGS_PORTABLE constexpr NarrowFormat narrow_format(Element element) {
  if (element == Element::bf16) return {8, 7, true};
  return element == Element::f16 ? NarrowFormat{5, 10, true} : NarrowFormat{4, 3, false};
}

RUNGS_PORTABLE constexpr bool is_integer(Element element) {
  return element == Element::u8 || element == Element::u32 || element == Element::u64;
}

// The bit pattern of the nearest value of the type. An integer must be in range.
RUNGS_PORTABLE inline std::uint64_t encode(Element element, double value) {
  if (element == Element::f32) {
    const auto narrow = static_cast<float>(value);
    std::uint32_t bits = 0;
    std::memcpy(&bits, &narrow, sizeof bits);
    return bits;
  }
  if (element == Element::f64) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  if (is_integer(element)) return static_cast<std::uint64_t>(std::rint(value));
  return narrow_format(element).encode(value);
}

RUNGS_PORTABLE inline double decode(Element element, std::uint64_t bits) {
  if (element == Element::f32) {
    const auto low = static_cast<std::uint32_t>(bits);
    float value = 0;
    std::memcpy(&value, &low, sizeof value);
    return value;
  }
  if (element == Element::f64) {
    double value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
  if (is_integer(element)) return static_cast<double>(bits);
  return narrow_format(element).decode(static_cast<unsigned>(bits));
}

RUNGS_PORTABLE inline double round_to(Element element, double value) {
  return is_integer(element) ? std::rint(value) : decode(element, encode(element, value));
}

}  // namespace rungs::harness
