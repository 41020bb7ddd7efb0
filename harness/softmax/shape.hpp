// A softmax problem as its name spells it.
#pragma once

#include <string>
#include <string_view>

namespace rungs::harness {

struct SoftmaxShape {
  static constexpr std::string_view kForm = "ROWSxCOLUMNS[_offsetN][_skewN][_special]";

  int rows = 1;
  int columns = 1;
  int offset = 0;        // elements from an aligned address to the input and to the output
  int skew = 0;          // further elements to the output alone
  bool special = false;  // the logits of --inputs=special, whatever the flag says

  // Throws BadInput.
  static SoftmaxShape parse(std::string_view text);
  std::string text() const;
};

}  // namespace rungs::harness
