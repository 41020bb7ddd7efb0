// Multiplies two matrices in host memory, with a rung chosen by name.
#include <array>
#include <cstdio>
#include <cstdlib>

#include "rungs/run.hpp"

int main() try {
  const std::array<float, 6> a{1, 2, 3, 4, 5, 6};
  const std::array<float, 6> b{7, 8, 9, 10, 11, 12};
  std::array<float, 4> c{};
  rungs::matmul::f32::Args args{.m = 2,
                                .n = 2,
                                .k = 3,
                                .a = a.data(),
                                .lda = 3,
                                .b = b.data(),
                                .ldb = 2,
                                .c = c.data(),
                                .ldc = 2};

  args.workspace = std::aligned_alloc(256, rungs::workspace_bytes(args, "cpu_threaded"));
  rungs::run(args, nullptr, "cpu_threaded");
  std::free(args.workspace);

  std::printf("%g %g\n%g %g\n", c[0], c[1], c[2], c[3]);
  return c == std::array<float, 4>{58, 64, 139, 154} ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
