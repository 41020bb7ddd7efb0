#include "rungs/harness/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "rungs/harness/errors.hpp"
#include "rungs/harness/random.hpp"

namespace rungs::harness {
namespace {

// Past this, counts of elements or operations would overflow an Index.
constexpr double kLargestProduct = 1e18;

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

}  // namespace

std::vector<Index> parse_sizes(std::string_view text, std::string_view form, SizeLimits limits) {
  const auto names = split(form, "x");
  const auto parts = split(text, "xX");
  if (parts.size() != names.size()) {
    throw BadInput(fmt::format("shape '{}' is not of the form {}", text, form));
  }
  std::vector<Index> sizes;
  double product = 1;
  for (const std::string_view part : parts) {
    Index size = 0;
    const auto [end, failure] = std::from_chars(part.begin(), part.end(), size);
    if (failure != std::errc{} || end != part.end() || size < limits.lowest ||
        size > limits.highest) {
      throw BadInput(fmt::format("shape '{}': {} is '{}', but must be a whole number from {} to {}",
                                 text, names[sizes.size()], part, limits.lowest, limits.highest));
    }
    sizes.push_back(size);
    product *= static_cast<double>(std::max<Index>(size, 1));
  }
  if (product > kLargestProduct) {
    throw BadInput(fmt::format("shape '{}' is beyond any machine's memory", text));
  }
  return sizes;
}

std::string join_sizes(const std::vector<Index>& sizes) {
  return fmt::format("{}", fmt::join(sizes, "x"));
}

Index random_size(std::uint64_t seed, int which, Index highest) {
  return static_cast<Index>(std::pow(highest, uniform_from(random_bits(seed, which))));
}

}  // namespace rungs::harness
