// The grid rung's blocks wipe each other's summaries as they start, which must be safe in any
// order.
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>

#include "api/arrays.hpp"
#include "rungs/softmax.hpp"

namespace rungs::harness {
namespace {

// Each launch would fill most of the card, so the blocks of the others start late and one by one.
TEST(SoftmaxGrid, IsRightOnACrowdedCardAndInAUsedWorkspace) {
  RUNGS_SKIP_WITHOUT_GPU();
  using Args = softmax::f32::Args;
  constexpr int kRows = 7;
  constexpr int kColumns = 1 << 19;
  constexpr int kStreams = 4;
  const auto rungs = ladder<Args>();
  const Entry<Args>& grid = *std::ranges::find(rungs, "grid", &Entry<Args>::name);
  if (gpu::card()->sm < grid.needs.sm) GTEST_SKIP() << "needs compute capability 9.0";

  Arrays arrays(Processor::gpu);
  // A summary left from the other input would be wrong by orders of magnitude.
  const float* const inputs[] = {
      arrays.make(Index{kRows} * kColumns, {20, -INFINITY}).data<float>(),
      arrays.make(Index{kRows} * kColumns, {5, -INFINITY}).data<float>()};
  Args args{kRows, kColumns};
  struct Lane {
    cudaStream_t stream = nullptr;
    Tensor* output;
    void* workspace;
  };
  std::vector<Lane> lanes(kStreams);
  for (Lane& lane : lanes) {
    ASSERT_EQ(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking), cudaSuccess);
    lane.output = &arrays.make(Index{kRows} * kColumns, {-1});
    lane.workspace = arrays.workspace(grid.rung->workspace_bytes(args));
  }
  for (int round = 0; round < 200; ++round) {
    for (const Lane& lane : lanes) {
      args.input = inputs[round % 2];
      args.output = lane.output->data<float>();
      args.workspace = lane.workspace;
      grid.rung->launch(args, lane.stream);
    }
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (const Lane& lane : lanes) {
    cudaStreamDestroy(lane.stream);
    const std::vector<double> shares = values_of(*lane.output);
    const auto is_a_share = [](double share) { return std::fabs(share * kColumns - 2) < 1e-5; };
    EXPECT_EQ(std::ranges::count_if(shares, is_a_share), kRows * kColumns / 2);
  }
}

}  // namespace
}  // namespace rungs::harness
