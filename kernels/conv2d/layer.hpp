// A convolution as its kernels see it, and the formula for one output.
#pragma once

#include "common/arithmetic.hpp"
#include "rungs/conv2d.hpp"

namespace rungs::conv2d::f32 {

// The arguments, and the sizes that follow from them, so that no thread has to divide for those.
struct Layer : Shape {
  explicit Layer(const Args& args)
      : Shape(args.shape),
        input(args.input),
        weights(args.weights),
        output(args.output),
        out(output_image()),
        group_channels(channels / groups),
        group_filters(filters / groups),
        terms(static_cast<int>(depth())),
        outputs(output_count()) {}

  const float* input;
  const float* weights;
  float* output;
  Extent out;
  int group_channels;
  int group_filters;
  int terms;      // depth()
  Index outputs;  // output_count()

  // The first channel of a group.
  [[nodiscard]] RUNGS_HOST_DEVICE const float* group_input(Index sample, int group) const {
    return input + (sample * channels + group * group_channels) * image.area();
  }
  [[nodiscard]] RUNGS_HOST_DEVICE Index output_plane(Index sample, int filter_index) const {
    return (sample * filters + filter_index) * out.area();
  }
  // Where the window of an output starts. In the padding this is negative.
  [[nodiscard]] RUNGS_HOST_DEVICE int top(int row) const {
    return row * stride.height - padding.height;
  }
  [[nodiscard]] RUNGS_HOST_DEVICE int left(int column) const {
    return column * stride.width - padding.width;
  }
  [[nodiscard]] RUNGS_HOST_DEVICE bool has_row(int y) const {
    return static_cast<unsigned>(y) < static_cast<unsigned>(image.height);
  }
  [[nodiscard]] RUNGS_HOST_DEVICE bool has_column(int x) const {
    return static_cast<unsigned>(x) < static_cast<unsigned>(image.width);
  }
  [[nodiscard]] RUNGS_HOST_DEVICE float pixel_or_zero(const float* plane, int y, int x) const {
    return has_row(y) && has_column(x) ? plane[Index{y} * image.width + x] : 0.0F;
  }
};

// The definition: what belongs in layer.output[index].
RUNGS_HOST_DEVICE inline float convolve_at(const Layer& layer, Index index) {
  const int left = layer.left(index % layer.out.width);
  const int top = layer.top(index / layer.out.width % layer.out.height);
  const Index plane_index = index / layer.out.area();
  const int filter = plane_index % layer.filters;
  const float* plane = layer.group_input(plane_index / layer.filters, filter / layer.group_filters);
  const float* weight = layer.weights + Index{filter} * layer.terms;

  float sum = 0;
  for (int channel = 0; channel < layer.group_channels; ++channel, plane += layer.image.area()) {
    for (int tap_row = 0; tap_row < layer.filter.height; ++tap_row) {
      for (int tap_column = 0; tap_column < layer.filter.width; ++tap_column) {
        sum += *weight++ * layer.pixel_or_zero(plane, top + tap_row * layer.dilation.height,
                                               left + tap_column * layer.dilation.width);
      }
    }
  }
  return sum;
}

}  // namespace rungs::conv2d::f32
