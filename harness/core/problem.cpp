#include "rungs/harness/problem.hpp"

namespace rungs::harness {

void Problem::draw_inputs(const Draw& draw) {
  for (Tensor& input : inputs_) fill_random(input, draw);
}

void Problem::reset_output(const Draw& /*draw*/) { output().poison(); }

Verdict Problem::judge(const Draw& draw) const {
  return compare(output(), expected(), draw.exact ? nullptr : &tolerance());
}

std::string Problem::declines(Inputs inputs) const {
  if (inputs == Inputs::normal || inputs == Inputs::positive) return "";
  return "this family's error bound is stated for normal and positive inputs only";
}

void Problem::allocate() {
  for (Tensor& tensor : inputs_) tensor.allocate();
  for (Tensor& tensor : outputs_) tensor.allocate();
}

double Problem::memory_bytes() const {
  double bytes = reference_scratch_bytes();
  for (const auto* tensors : {&inputs_, &outputs_}) {
    for (const Tensor& tensor : *tensors) bytes += tensor.bytes();
  }
  return bytes;
}

Tensor& Problem::add_input(std::string name, Element element, Layout layout,
                           std::optional<Memory> memory) {
  return inputs_.emplace_back(std::move(name), element, layout,
                              memory.value_or(memory_of(processor_)));
}

Tensor& Problem::add_output(std::string name, Element element, Layout layout,
                            std::optional<Memory> memory, bool with_reference) {
  Tensor& output = outputs_.emplace_back(std::move(name), element, layout,
                                         memory.value_or(memory_of(processor_)), Guard::output);
  if (with_reference) {
    for (const char* part : {"expected", "tolerance"}) {
      outputs_.emplace_back(part, Element::f64, Layout{layout.rows, layout.columns},
                            memory_of(output.processor()));
    }
  }
  return output;
}

}  // namespace rungs::harness
