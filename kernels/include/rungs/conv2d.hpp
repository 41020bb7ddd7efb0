// 2-D convolution as neural networks define it: the filter is not flipped, and padding is zeros.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::conv2d {

struct Extent {
  int height = 0;
  int width = 0;

  [[nodiscard]] constexpr Index area() const { return Index{height} * width; }
  bool operator==(const Extent&) const = default;
};

// Every number is at least 1, but for the padding. `groups` divides both `channels` and `filters`,
// the dilated filter fits in the padded image, and the padded image's sides and depth() fit in int.
struct Shape {
  int batch = 1;
  int channels = 1;
  Extent image{1, 1};
  int filters = 1;
  Extent filter{1, 1};
  Extent stride{1, 1};
  Extent padding{0, 0};  // on each side
  Extent dilation{1, 1};
  int groups = 1;  // a filter reads only the channels of its own group

  // The part of the image that one output reads, gaps included.
  [[nodiscard]] constexpr Extent window() const {
    return {(filter.height - 1) * dilation.height + 1, (filter.width - 1) * dilation.width + 1};
  }
  [[nodiscard]] constexpr Extent output_image() const {
    return {(image.height + 2 * padding.height - window().height) / stride.height + 1,
            (image.width + 2 * padding.width - window().width) / stride.width + 1};
  }
  // The number of products in one output.
  [[nodiscard]] constexpr Index depth() const { return channels / groups * filter.area(); }

  [[nodiscard]] constexpr Index input_count() const { return image.area() * batch * channels; }
  [[nodiscard]] constexpr Index weight_count() const { return depth() * filters; }
  [[nodiscard]] constexpr Index output_count() const {
    return output_image().area() * batch * filters;
  }
  bool operator==(const Shape&) const = default;
};

namespace f32 {

struct Args {
  Shape shape;
  const float* input = nullptr;    // [batch][channels][image.height][image.width]
  const float* weights = nullptr;  // [filters][channels / groups][filter.height][filter.width]
  float* output = nullptr;         // [batch][filters][output height][output width]
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace f32
}  // namespace rungs::conv2d
