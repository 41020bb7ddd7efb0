// The rungs of one family and type, in order. The build derives each table from the file names.
#pragma once

#include <span>
#include <string_view>

#include "rungs/rung.hpp"

namespace rungs {

enum class Processor { cpu, gpu };

struct Needs {
  Processor processor = Processor::gpu;
  int sm = 0;              // the lowest compute capability, as 80 for 8.0
  bool only_sm = false;    // built from instructions that later cards lack
  std::string_view kit{};  // an optional package that the build must find
};

template <class Args>
struct Entry {
  std::string_view name;
  std::string_view idea;  // the first line of its file
  std::string_view file;
  bool stage;  // a step of the climb (numbered below 50), rather than an extra beside it
  Needs needs;
  const Rung<Args>* rung;  // null where this build left it out
};

template <class Args>
std::span<const Entry<Args>> ladder();

}  // namespace rungs
