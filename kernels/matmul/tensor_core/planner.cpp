#include "matmul/tensor_core/planner.hpp"

#include <string_view>

namespace rungs::matmul::tensor_core {
namespace {

constexpr int kHopper = 90;
constexpr int kFewestStages = 3;

// These run on any shape, however ill they suit it, so that small tests reach each tile in each
// role.
constexpr std::string_view kAlwaysOffered =
    " 128x256 128x256_share2x1 128x256_share1x2 128x256_share2x1_fill 128x256_share4x2"
    " 128x224_share2x1 192x192 192x192_share2x1 128x192 128x192_share2x1 128x160"
    " 128x160_share2x2_fill 128x128 128x128_share2x1 128x128_share2x2 128x128_fill 128x128_split2"
    " 128x96 128x96_share4x1 192x64 192x64_split3 128x64 128x64_share1x2 128x64_share2x4"
    " 128x64_fill 128x64_split2 128x64_split4 64x128 64x128_fill 64x128_split3 64x96 64x64"
    " 64x64_fill 64x64_split2 64x64_split4_two_per_sm 64x64_split8_two_per_sm"
    " 192x144 192x128_share1x2 128x176_share4x1 128x112 128x80_share2x1 64x192 ";

// An operand is worth multicasting if several tiles need it. A very thin one is so only as it keeps
// the blocks in step along the other's stored rows, which memory then reads in longer runs. That
// does not pay for many idle blocks in the last cluster, nor where K is cut.
bool worth_multicasting(int receivers, const Side& side, int extent, int tile_extent,
                        int other_extent, bool cuts) {
  constexpr int kThinnest = 32;
  const Index tiles = ceil_div(extent, tile_extent);
  if (receivers == 1) return true;
  if (other_extent > kThinnest) return receivers <= tiles;
  return !cuts && !side.k_major && 8 * (round_up(tiles, receivers) - tiles) < tiles;
}

}  // namespace

std::string Planner::name(const Plan& plan) {
  using std::to_string;
  if (plan.portable) return plan.splits == kFill ? "portable" : "portable_whole";
  std::string name = to_string(plan.tile.rows) + "x" + to_string(plan.tile.columns);
  if (plan.multicast_blocks() > 1) {
    name += "_share" + to_string(plan.cluster_rows) + "x" + to_string(plan.cluster_columns);
  }
  if (plan.splits > 1) name += "_split" + to_string(plan.splits);
  if (plan.splits < 1) name += plan.splits == kFill ? "_fill" : "_half_fill";
  return plan.blocks_per_sm == 2 ? name + "_two_per_sm" : name;
}

bool Planner::has_tile(BlockTile tile) const {
  return std::ranges::count(tiles_for(shape_.in_bytes), tile) > 0;
}

bool Planner::suits(const Plan& plan) const {
  if (plan.portable) return true;
  const BlockTile tile = plan.tile;
  if (gpu_.sm != kHopper || !has_tile(tile)) return false;
  // A smaller tile would hold all of it.
  if (tile.rows - 64 >= shape_.rows || tile.columns - 64 >= shape_.columns) return false;
  if (stages_that_fit(shape_, plan) < kFewestStages) return false;
  const Index tiles = shape_.count({tile.rows, tile.columns});
  if (plan.splits > 1) {
    return plan.splits <= shape_.k_tiles() &&
           tiles <= clusters_at_once(plan.splits, plan.blocks_per_sm, gpu_.multiprocessors);
  }
  const bool cuts = plan.splits != 1;
  return worth_multicasting(plan.cluster_rows, shape_.left, shape_.rows, tile.rows, shape_.columns,
                            cuts) &&
         worth_multicasting(plan.cluster_columns, shape_.right, shape_.columns, tile.columns,
                            shape_.rows, cuts) &&
         (plan.blocks_per_sm == 1 || plan.multicast_blocks() == 1 ||
          tiles >= gpu_.multiprocessors) &&
         (!cuts || waves(plan).splits > 1);
}

const char* Planner::refusal(const Plan& plan) const {
  if (suits(plan)) return nullptr;
  if (gpu_.sm != kHopper) return "needs compute capability 9.0";
  if (!has_tile(plan.tile)) return "this tile is compiled only for 16-bit types";
  const bool offered = kAlwaysOffered.find(' ' + name(plan) + ' ') != std::string_view::npos;
  return offered ? nullptr : "auto would not consider it for this shape";
}

}  // namespace rungs::matmul::tensor_core
