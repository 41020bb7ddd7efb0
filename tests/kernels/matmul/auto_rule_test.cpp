// The rule by which `auto` picks a plan, and the boxes that TMA loads for one.
#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <set>

#include "matmul/tensor_core/feed.hpp"
#include "matmul/tensor_core/planner.hpp"

namespace rungs::matmul::tensor_core {
namespace {

constexpr int kMultiprocessors = 132;

Plan choose_hopper_plan(const Shape& shape, int multiprocessors) {
  return Planner::kPlans.at(search(Planner(shape, {90, multiprocessors})).plan);
}

int portable_splits(const Shape& shape) {
  const Planner planner(shape, {80, 108});
  const Plan plan = Planner::kPlans.at(search(planner).plan);
  EXPECT_TRUE(plan.portable);
  return planner.waves(plan).splits;
}

int blocks_for(const Shape& shape) {
  const Plan plan = choose_hopper_plan(shape, kMultiprocessors);
  return Waves(shape, plan, kMultiprocessors).schedule.workers * plan.multicast_blocks();
}

void expect_launchable(const Shape& shape, int multiprocessors) {
  SCOPED_TRACE(testing::Message() << shape.rows << 'x' << shape.columns << 'x' << shape.depth
                                  << " on " << multiprocessors);
  const Plan plan = choose_hopper_plan(shape, multiprocessors);
  ASSERT_EQ(std::ranges::count(tiles_for(shape.in_bytes), plan.tile), 1);
  EXPECT_LE(plan.multicast_blocks(), kMostClusterBlocks);
  EXPECT_GE(stages_that_fit(shape, plan), 3);
  EXPECT_LE(plan.blocks_per_sm, plan.tile.most_blocks_per_sm());
  const Waves waves(shape, plan, multiprocessors);
  EXPECT_FALSE(plan.portable);
  EXPECT_GE(waves.splits, 1);
  EXPECT_LE(waves.splits, shape.k_tiles());
  if (waves.in_cluster) {
    EXPECT_TRUE(plan.tile.can_merge_in_cluster());
    EXPECT_EQ(plan.multicast_blocks(), 1);
    EXPECT_LE(waves.splits, kMostClusterBlocks);
  } else {
    // The parts fit in one wave, which bounds the workspace.
    EXPECT_LE(waves.schedule.jobs - waves.schedule.whole_tiles, waves.wave);
  }
}

TEST(AutoRule, ChoosesOnlyWhatCanBeLaunched) {
  for (const int multiprocessors : {16, 78, 114, 132}) {
    for (const int rows : {1, 35, 129, 1000, 5124, 100000}) {
      for (const int columns : {1, 16, 193, 4097, 48000}) {
        for (const int depth : {1, 65, 2560, 500000}) {
          for (const int bytes : {1, 2, 4}) {
            expect_launchable({rows, columns, depth, bytes, std::max(bytes, 2)}, multiprocessors);
          }
        }
      }
    }
  }
  expect_launchable({INT_MAX, 1, 1, 2, 2}, kMultiprocessors);
  expect_launchable({1, 1, INT_MAX, 4, 4}, kMultiprocessors);
}

TEST(AutoRule, GivesLargeProductsTheLargestTile) {
  for (const int side : {4096, 8192, 16384}) {
    EXPECT_EQ(choose_hopper_plan({side, side, side, 2, 2}, kMultiprocessors).tile, kTiles[0]);
  }
}

TEST(AutoRule, FallsBackToThePortableKernelWhereACopyWouldPassTheLimit) {
  const Planner planner({.rows = 999,
                         .columns = 999,
                         .depth = 999,
                         .in_bytes = 2,
                         .out_bytes = 2,
                         .copy_bytes = 4096},
                        {90, kMultiprocessors});
  EXPECT_FALSE(Planner::kPlans.at(search(planner, 4096).plan).portable);
  EXPECT_EQ(Planner::name(Planner::kPlans.at(search(planner, 0).plan)), "portable_whole");
}

TEST(AutoRule, GivesEveryPlanANameOfItsOwn) {
  const Planner planner({1, 1, 1, 2, 2}, {90, kMultiprocessors});
  std::set<std::string> names;
  int ill_suited = 0;
  for (const Plan& plan : Planner::kPlans) {
    EXPECT_TRUE(names.insert(Planner::name(plan)).second) << Planner::name(plan);
    ill_suited += !planner.suits(plan) && !planner.refusal(plan);
  }
  EXPECT_EQ(ill_suited, 41)
      << "the 36 released names and 6 more take any shape, and only 64x64 suits this one";
}

TEST(AutoRule, FillsTheCardWhenTheResultIsSmall) {
  for (const Shape& shape : {Shape{512, 8, 500000, 2, 2}, Shape{256, 256, 65536, 2, 2},
                             Shape{16, 2048, 16384, 2, 2}, Shape{1024, 1024, 1024, 2, 2}}) {
    EXPECT_GE(blocks_for(shape), kMultiprocessors * 2 / 5) << shape.rows;
  }
}

TEST(AutoRule, SplitsPortablyOnlyWhenTheResultIsSmallAndKIsLong) {
  EXPECT_EQ(portable_splits({256, 256, 65536, 2, 2}), 27);
  EXPECT_EQ(portable_splits({256, 256, 128, 2, 2}), 1);
  EXPECT_EQ(portable_splits({4096, 4096, 65536, 2, 2}), 1);
}

TEST(AutoFeed, CoversTheOperandAndStaysInsideTheStage) {
  for (const bool k_major : {false, true}) {
    for (const int tile : {64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256}) {
      for (const int receivers : {1, 2, 4}) {
        for (int extent = 1; extent < 300; ++extent) {
          const Feed feed = make_feed(
              operand_of<std::uint16_t>(nullptr, 1000, 0, extent, 1000, k_major), tile, receivers);
          const int lines = feed.box_rows * receivers;
          ASSERT_GE(k_major ? lines : feed.panels * feed.box_width, std::min(tile, extent));
          ASSERT_EQ(k_major ? feed.box_width : lines, 64);
          const Shape shape{.in_bytes = 2, .right = {k_major}};
          const Plan plan{.tile = {64, tile}, .cluster_rows = receivers};
          ASSERT_LE((64 + feed.panels * lines) * kKTileBytes, stage_bytes(shape, plan));
          ASSERT_EQ(feed.box_rows % 8, 0) << "a share starts where the swizzle does";
          ASSERT_EQ(feed.box_width % 8, 0) << "TMA moves 16 bytes at a time";
        }
      }
    }
  }
}

TEST(AutoFeed, EndsWithBoxesThatHoldOnlyWhatIsLeft) {
  const auto edge_of = [](int extent, bool k_major) {
    return make_edge(operand_of<std::uint16_t>(nullptr, 1000, 0, extent, 1000, k_major), 256, 2);
  };
  EXPECT_FALSE(edge_of(200, true).ragged) << "the only tile's own boxes already stop at the end";
  EXPECT_FALSE(edge_of(512, true).ragged);
  EXPECT_EQ(edge_of(512, true).origin, 256);
  EXPECT_TRUE(edge_of(590, true).ragged);
  EXPECT_EQ(edge_of(590, true).origin, 512);
  EXPECT_EQ(edge_of(590, true).feed.box_rows, 40);
  EXPECT_EQ(edge_of(590, false).feed.panels, 2);
}

TEST(AutoOperands, AreCopiedOnlyWhenTmaCannotReadThem) {
  alignas(128) const float data[8] = {};
  const auto arranged = [&](int first, Index lda, bool transpose_a, bool transpose_b) {
    return Arranged<Tf32>({.m = 100,
                           .n = 96,
                           .k = 100,
                           .a = data + first,
                           .lda = lda,
                           .b = data,
                           .ldb = 128,
                           .transpose_a = transpose_a,
                           .transpose_b = transpose_b});
  };
  EXPECT_EQ(arranged(4, 100, false, true).shape.copy_bytes, 0);
  EXPECT_EQ(arranged(4, 100, true, true).shape.copy_bytes, 0);
  EXPECT_EQ(arranged(4, 100, true, false).right_copy.rows, 96);
  EXPECT_EQ(arranged(1, 100, false, true).left_copy.rows, 100);
  EXPECT_EQ(arranged(0, 101, false, true).shape.copy_bytes,
            round_up(100 * 104 * sizeof(float), 256));
  EXPECT_EQ(arranged(0, 128, false, true).shape.left.straddling, 0);
  EXPECT_EQ(arranged(0, 112, false, true).shape.left.straddling, 0.5);
}

TEST(AutoOperands, CopiedRowsStartOnACacheLineUnlessTheyAreShortAndReadOnce) {
  const auto leading = [](int n, int k) {
    return Arranged<Tf32>({.m = 999, .n = n, .k = k, .lda = k, .ldb = 1024, .transpose_b = true})
        .left_copy.leading;
  };
  EXPECT_EQ(leading(64, 97), 104);
  EXPECT_EQ(leading(999, 97), 128);
  EXPECT_EQ(leading(64, 901), 928);
  EXPECT_EQ(leading(999, 17), 20);
}

TEST(AutoRule, WritesAlongTheRowsWhenKIsVeryShort) {
  const auto band = [](int columns, int depth) {
    const Waves waves({8192, columns, depth, 2, 2}, Plan{.tile = {128, 128}}, kMultiprocessors);
    return waves.schedule.order.band_height.value();
  };
  EXPECT_EQ(band(8192, 128), 2);
  EXPECT_GT(band(8192, 1024), 2);
  EXPECT_GT(band(1 << 20, 128), 2) << "B would not stay in L2";
}

TEST(AutoRule, StoresThroughStagesOnlyWhereNoJobFollows) {
  const Plan plan{.tile = {192, 144}};
  const Shape one_wave{11392, 264, 3648, 2, 2};
  EXPECT_TRUE(Waves(one_wave, plan, kMultiprocessors).stores_through_stages);
  EXPECT_FALSE(Waves(one_wave, plan, 114).stores_through_stages);
  EXPECT_EQ(stages_that_fit(one_wave, plan), 4);
  EXPECT_EQ(stages_that_fit(one_wave, plan, false), 5);
}

TEST(AutoRule, MulticastsAThinOperandOnlyToClustersThatAreNearlyFull) {
  const auto suits = [](int columns, int tile_columns, bool k_major) {
    const Planner planner({16, columns, 500000, 2, 2, {}, {k_major}}, {90, kMultiprocessors});
    return planner.suits({.tile = {64, tile_columns}, .cluster_columns = 4});
  };
  EXPECT_TRUE(suits(1024, 128, false));
  EXPECT_TRUE(suits(5248, 64, false));
  EXPECT_FALSE(suits(1024, 192, false));
  EXPECT_FALSE(suits(1024, 128, true));
}

TEST(AutoRule, StreamsAVeryLongThinProductThroughEqualTilesWithoutMulticast) {
  for (const int columns : {512, 1024}) {
    const Plan plan =
        choose_hopper_plan({16, columns, 500000, 2, 2, {}, {false}}, kMultiprocessors);
    EXPECT_EQ(plan.multicast_blocks(), 1) << columns;
    EXPECT_EQ(plan.tile.columns, 128) << columns;
  }
}

TEST(AutoRule, KnowsThatClustersOfFiveCrowdAGroup) {
  EXPECT_EQ(clusters_in_fullest_group(16, 4, 1), 2);
  EXPECT_EQ(clusters_in_fullest_group(16, 5, 1), 3);
  EXPECT_NE(choose_hopper_plan({256, 256, 5888, 2, 2}, kMultiprocessors).splits, 5);
}

}  // namespace
}  // namespace rungs::matmul::tensor_core
