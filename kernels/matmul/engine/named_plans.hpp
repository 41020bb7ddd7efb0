// The plans that `make tune` ranks: every compiled tile, with each way to share loads or split K.
#pragma once

#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {

// Stands for as many splits as fill the last wave.
constexpr int kFill = 0;

struct NamedPlan {
  const char* name;
  Plan plan;

  constexpr Plan for_shape(const Shape& shape, int multiprocessors) const {
    Plan fitted = plan;
    if (plan.splits == kFill) fitted.splits = splits_that_fill(shape, plan, multiprocessors);
    return fitted;
  }
};

inline constexpr NamedPlan kNamedPlans[] = {
    {"128x256", {{128, 256}}},
    {"128x256_share2x1", {{128, 256}, 2, 1}},
    {"128x256_share1x2", {{128, 256}, 1, 2}},
    {"128x256_share2x1_fill", {{128, 256}, 2, 1, kFill}},
    {"128x256_share4x2", {{128, 256}, 4, 2}},
    {"128x224_share2x1", {{128, 224}, 2, 1}},
    {"192x192", {{192, 192}}},
    {"192x192_share2x1", {{192, 192}, 2, 1}},
    {"128x192", {{128, 192}}},
    {"128x192_share2x1", {{128, 192}, 2, 1}},
    {"128x160", {{128, 160}}},
    {"128x160_share2x2_fill", {{128, 160}, 2, 2, kFill}},
    {"128x128", {{128, 128}}},
    {"128x128_share2x1", {{128, 128}, 2, 1}},
    {"128x128_share2x2", {{128, 128}, 2, 2}},
    {"128x128_fill", {{128, 128}, 1, 1, kFill}},
    {"128x128_split2", {{128, 128}, 1, 1, 2, Merge::cluster}},
    {"128x96", {{128, 96}}},
    {"128x96_share4x1", {{128, 96}, 4, 1}},
    {"192x64", {{192, 64}}},
    {"192x64_split3", {{192, 64}, 1, 1, 3, Merge::cluster}},
    {"128x64", {{128, 64}}},
    {"128x64_share1x2", {{128, 64}, 1, 2}},
    {"128x64_share2x4", {{128, 64}, 2, 4}},
    {"128x64_fill", {{128, 64}, 1, 1, kFill}},
    {"128x64_split2", {{128, 64}, 1, 1, 2, Merge::cluster}},
    {"128x64_split4", {{128, 64}, 1, 1, 4, Merge::cluster}},
    {"64x128", {{64, 128}}},
    {"64x128_fill", {{64, 128}, 1, 1, kFill}},
    {"64x128_split3", {{64, 128}, 1, 1, 3, Merge::cluster}},
    {"64x96", {{64, 96}}},
    {"64x64", {{64, 64}}},
    {"64x64_fill", {{64, 64}, 1, 1, kFill}},
    {"64x64_split2", {{64, 64}, 1, 1, 2, Merge::cluster}},
    {"64x64_split4_two_per_sm", {{64, 64}, 1, 1, 4, Merge::cluster, 2}},
    {"64x64_split8_two_per_sm", {{64, 64}, 1, 1, 8, Merge::cluster, 2}},
};

}  // namespace rungs::matmul::engine
