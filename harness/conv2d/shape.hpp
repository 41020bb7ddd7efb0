// A convolution's shape as text, with everything that makes it a different problem.
#pragma once

#include <string>
#include <string_view>

#include "rungs/conv2d.hpp"

namespace rungs::harness {

struct Conv2dShape : conv2d::Shape {
  int offset = 0;  // elements by which every pointer misses a 256-byte boundary

  static constexpr std::string_view kForm =
      "NxCxHxW_kFILTERS_fFILTER[_sSTRIDE][_pPAD][_dDILATION][_gGROUPS][_offsetO]";
  static constexpr std::string_view kShortForm = "NxCxHxWxKxFILTERxSTRIDExPADxGROUPS";
  // Reads either form. FILTER, STRIDE, PAD and DILATION in the first are one size, or HEIGHTxWIDTH.
  // Throws BadInput.
  static Conv2dShape parse(std::string_view text);
  // Spells every parameter: 32x3x224x224_k64_f7x7_s2x2_p3x3_d1x1_g1.
  [[nodiscard]] std::string text() const;
};

}  // namespace rungs::harness
