// Steps of a five-point stencil: each cell becomes a weighted sum of itself and its neighbours.
#pragma once

#include "rungs/rung.hpp"

namespace rungs::stencil::f32 {

struct Weights {
  float centre = 0;
  float north = 0;  // the row before
  float south = 0;
  float west = 0;  // the column before
  float east = 0;
};

struct Args {
  // Row-major, and each size at least 1. Cells outside the grid are 0 at every step.
  int rows = 0;
  int columns = 0;
  int steps = 0;
  Weights weights;
  const float* input = nullptr;
  float* output = nullptr;
  void* workspace = nullptr;
};

using Rung = rungs::Rung<Args>;

}  // namespace rungs::stencil::f32
