// One small kernel, right as written, and a planted bug of each kind that the shim must catch.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "common/launch.cuh"

namespace rungs {
namespace {

enum class Bug {
  none,
  no_barrier_after_writing,
  no_barrier_before_overwriting,
  no_warp_barrier,
  no_edge_test,
  misaligned_vector,
  past_static_shared,
  past_dynamic_shared,
  unwritten_dynamic_shared,
  lane_skips_shuffle,
  too_many_threads,
  too_tall_a_grid,
};

constexpr unsigned kThreads = 64;
constexpr int kCount = 1000;

// Sums `values`, passing each through shared memory to another warp and then to another lane.
__global__ void sum(const float* values, float* total, Bug bug) {
  __shared__ float between_warps[kThreads];
  auto* between_lanes = dynamic_shared<float>();
  const unsigned thread = threadIdx.x;

  float mine = 0;
  for (int first = 0; first < kCount; first += 4 * kThreads) {
    const unsigned at = first + 4 * thread + (bug == Bug::misaligned_vector ? 1 : 0);
    float4 four{};
    if (at < kCount || bug == Bug::no_edge_test) {
      four = *reinterpret_cast<const float4*>(values + at);
    }
    between_warps[thread + (bug == Bug::past_static_shared ? 1 : 0)] =
        four.x + four.y + four.z + four.w;
    if (bug != Bug::no_barrier_after_writing) __syncthreads();
    mine += between_warps[thread ^ 32];
    if (bug != Bug::no_barrier_before_overwriting) __syncthreads();
  }

  if (bug != Bug::unwritten_dynamic_shared || thread > 0) between_lanes[thread] = mine;
  if (bug != Bug::no_warp_barrier) __syncwarp();
  mine = between_lanes[thread ^ 1];

  if (bug != Bug::lane_skips_shuffle || thread != 5) {
    for (int step = 16; step > 0; step /= 2) mine += __shfl_down_sync(~0U, mine, step);
  }
  __syncthreads();
  if (thread % 32 == 0) atomicAdd(total, mine);
}

bool is_right(Bug bug) {
  // New values each time, as in the gate: shared memory still holds those of the last launch.
  static float first_value = 0;
  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), ++first_value);
  const Grid grid{dim3(1, bug == Bug::too_tall_a_grid ? 65536 : 1),
                  bug == Bug::too_many_threads ? 1025 : kThreads,
                  sizeof(float) * (kThreads - (bug == Bug::past_dynamic_shared ? 1 : 0))};
  float total = 0;
  launch_kernel(sum, grid, nullptr, values.data(), &total, bug);
  return total == std::accumulate(values.begin(), values.end(), 0.0F);
}

TEST(Shim, RunsARightKernelInBothOrders) {
  EXPECT_TRUE(is_right(Bug::none));
  EXPECT_TRUE(is_right(Bug::none));
}

TEST(Shim, GivesAWrongAnswerForAMissingBarrierOrWrite) {
  for (const Bug bug : {Bug::no_barrier_after_writing, Bug::no_barrier_before_overwriting,
                        Bug::no_warp_barrier, Bug::unwritten_dynamic_shared}) {
    EXPECT_FALSE(is_right(bug)) << static_cast<int>(bug);
    EXPECT_FALSE(is_right(bug)) << static_cast<int>(bug);
  }
}

TEST(ShimDeathTest, StopsAtAStrayAccess) {
  EXPECT_DEATH(is_right(Bug::no_edge_test), "heap-buffer-overflow");
  EXPECT_DEATH(is_right(Bug::misaligned_vector), "misaligned address");
  EXPECT_DEATH(is_right(Bug::past_static_shared), "out of bounds|insufficient space|overflow");
  EXPECT_DEATH(is_right(Bug::past_dynamic_shared), "heap-buffer-overflow");
}

TEST(ShimDeathTest, StopsWhereAGpuWouldHangOrRefuse) {
  EXPECT_DEATH(is_right(Bug::lane_skips_shuffle), "a lane that never comes");
  EXPECT_DEATH(is_right(Bug::too_many_threads), "refuse this launch");
  EXPECT_DEATH(is_right(Bug::too_tall_a_grid), "refuse this launch");
}

}  // namespace
}  // namespace rungs
