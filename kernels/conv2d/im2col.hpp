// Convolution as a matrix product. For each group, a row of the left matrix is the window of one
// output pixel, and a column of the right matrix is one filter. The left matrix is never stored:
// its element at (pixel, term) is input[pixel's corner + term's offset], or zero in the padding.
#pragma once

#include <climits>

#include "common/divisor.hpp"
#include "conv2d/layer.hpp"

namespace rungs::conv2d::f32 {

struct Pixel {
  int sample;
  int place;  // in an output plane
  int top;    // of its window
  int left;
};

struct Term {
  int tap_row;
  int tap_column;
  int offset;  // from a pixel's corner
};

struct Im2col : Layer {
  explicit Im2col(const Args& args)
      : Layer(args),
        pixels(static_cast<int>(out.area()) * batch),
        out_area(static_cast<int>(out.area())),
        out_width(out.width),
        filter_height(filter.height),
        filter_width(filter.width) {}

  int pixels;  // numbered through the whole batch, so that small images still fill a tile
  Divisor out_area;
  Divisor out_width;
  Divisor filter_height;
  Divisor filter_width;

  // Past the last pixel it repeats that one, so that a ragged tile still reads inside the input.
  [[nodiscard]] RUNGS_HOST_DEVICE Pixel pixel(int index) const {
    const int real = index < pixels ? index : pixels - 1;
    const int place = real % out_area;
    return {real / out_area, place, top(place / out_width), left(place % out_width)};
  }

  [[nodiscard]] RUNGS_HOST_DEVICE Term term(int index) const {
    const int row = index / filter_width % filter_height;
    const int column = index % filter_width;
    const int y = index / filter_width / filter_height * image.height + row * dilation.height;
    return {row, column, y * image.width + column * dilation.width};
  }

  // The start of a window in the group's first channel, which may lie outside the image.
  [[nodiscard]] RUNGS_HOST_DEVICE const float* corner(const Pixel& pixel, int group) const {
    return group_input(pixel.sample, group) + Index{pixel.top} * image.width + pixel.left;
  }
};

inline const char* declines_long_offsets(const Args& args) {
  constexpr Index kLimit = INT_MAX / 2;  // leaves room to round up to whole tiles
  const Shape& shape = args.shape;
  const Index reach = shape.channels / shape.groups * shape.image.area() +
                      Index{shape.window().height} * shape.image.width + shape.window().width;
  const bool fits = reach <= kLimit && shape.depth() <= kLimit &&
                    shape.output_image().area() * shape.batch <= kLimit;
  return fits ? nullptr : "one image, or the batch's count of output pixels, is beyond 2^30";
}

}  // namespace rungs::conv2d::f32
