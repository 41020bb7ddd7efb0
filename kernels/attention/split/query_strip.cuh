// The forward pass of one strip of queries, in a warpgroup's registers. docs/attention.md has the
// mathematics.
#pragma once

#include <cfloat>

#include "attention/split/fragments.cuh"

namespace rungs::attention::f32 {

// For each tile of kKeys keys: start_scores, weigh, add_values. Then store.
template <int kKeys, int kWidth>
class QueryStrip {
 public:
  using KeyTile = Tile<kKeys, kWidth>;
  using Scores = float[1][kKeys / 2];
  using Weights = Held<kKeys>;

  // Reads the queries, and splits each under a scale of its own.
  __device__ __forceinline__ QueryStrip(const Args& args, const Strip& strip) : strip_(strip) {
    float values[kWidth / 2];
    std::uint32_t bits[2] = {};
    // Past the end, the last query is read again.
    const auto row = [&](int half) {
      const int query = min(strip.first + row_of(half), args.queries - 1);
      return args.query.row(strip.batch, strip.head, query) + column_of(0);
    };
    const float* const rows[] = {row(0), row(1)};
#pragma unroll
    for (int i = 0; i < kWidth / 2; i += 2) {
      const int channel = core::Fragment::across(i);
      float2 pair{};
      if (channel < args.head_size) {
        pair = __ldg(reinterpret_cast<const float2*>(rows[half_of(i)] + channel));
      }
      values[i] = pair.x;
      values[i + 1] = pair.y;
    }
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) {
      bits[half_of(i)] = max(bits[half_of(i)], core::magnitude_bits(values[i]));
    }
    float inverse[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int i = 1; i < kQuadLanes; i *= 2) {
        bits[half] = max(bits[half], __shfl_xor_sync(core::kAllLanes, bits[half], i));
      }
      const int exponent = core::scale_exponent(bits[half]);
      // The scale's sign goes into the query, so that the largest product is the largest score.
      inverse[half] = copysignf(core::power_of_two(-exponent), args.scale);
      rows_[half].factor = fabsf(score_factor(args)) * core::power_of_two(exponent);
    }
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) values[i] *= inverse[half_of(i)];
    hold_parts(query_, values);
  }

  __device__ __forceinline__ void start_scores(Scores& scores, const KeyTile& keys) const {
    core::start_three_products<__half, kWidth / kSliceDepth>(scores, query_, AlongChannels(keys));
  }

  // The online softmax. A tile's weights are taken against its own largest score, so that they fill
  // FP16's range. Levels are whole numbers, so moving from one to the next rounds nothing.
  __device__ __forceinline__ void weigh(Weights& weights, Scores& products, const Args& args,
                                        const Notes& key_notes, int first_key) {
    const float key_scale = key_notes.largest_scale;
    largest_key_scale_ = fmaxf(largest_key_scale_, key_scale);
    float factors[2] = {rows_[0].factor * key_scale, rows_[1].factor * key_scale};
    finish_products(products);
    auto& scores = products[0];
    if (may_hide(args, strip_.first, first_key + kKeys)) {
#pragma unroll
      for (int i = 0; i < kKeys / 2; ++i) scores[i] *= factors[half_of(i)];
      apply_masks<true>(scores, args, strip_, first_key);
      factors[0] = factors[1] = 1;
    }
    float largest[2] = {scores[0], scores[2]};
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) largest[half_of(i)] = fmaxf(largest[half_of(i)], scores[i]);
    float offsets[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Row& row = rows_[half];
      const float own = ceilf(largest_of_lanes<kQuadLanes>(largest[half]) * factors[half]);
      row.top = fmaxf(row.top, own);
      const float level = fmaxf(own, row.top - kDeepestLevel);
      row.carry = fast_exp2(row.level - level);
      row.level = level;
      offsets[half] = kWeightExponent - level;
    }
    float sums[2][2] = {};
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) {
      scores[i] = fast_exp2(fmaf(scores[i], factors[half_of(i)], offsets[half_of(i)]));
      sums[half_of(i)][i % 2] = i < 4 ? scores[i] : sums[half_of(i)][i % 2] + scores[i];
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      rows_[half].sum = fmaf(rows_[half].sum, rows_[half].carry, sums[half][0] + sums[half][1]);
      asm volatile(""
                   : "+f"(rows_[half].sum));  // put off, it would keep every weight in a register
    }
    hold_parts(weights, scores);
  }

  // Each strip's product starts from zero, and CUDA cores, which round, keep the totals.
  __device__ __forceinline__ void add_values(const Weights& weights, const KeyTile& values,
                                             const Notes& notes) {
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      BoxSums sums[kStrips];
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip) {
        start_weighted_rows(sums[strip], weights, values, box, strip);
      }
      const ColumnNotes scales(notes, box * kBoxChannels);
      const auto add = [&](const BoxSums& part) {
#pragma unroll
        for (int i = 0; i < kBoxSums; ++i) totals_[box][i] += part[0][i] * scales[i];
      };
#pragma unroll
      for (int i = 0; i < kBoxSums; ++i) totals_[box][i] *= rows_[half_of(i)].carry;
      if constexpr (kStrips == 2) {
        finish_products<1>(sums[0]);
        add(sums[0]);
      }
      pin_registers(totals_[box]);  // this much is done while the tensor cores work
      finish_products(sums[kStrips - 1]);
      add(sums[kStrips - 1]);
    }
#pragma unroll
    for (Row& row : rows_) row.exposure = fmaf(row.exposure, row.carry, notes.largest_scale);
  }

  // Writes the results, and whether the parts carried them.
  __device__ __forceinline__ void store(const Args& args, Doubt* doubts) const {
    bool doubted = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row& row = rows_[half];
      const int query = strip_.first + row_of(half);
      const bool inside = query < args.queries;
      const float sum = sum_of_lanes<kQuadLanes>(row.sum);
      const float inverse = inverse_of(sum);
      const float largest =
          __uint_as_float(store_row(args.output.row(strip_.batch, strip_.head, query), inside,
                                    args.head_size, totals_, half, inverse));
      if (inside && args.log_sum_exp.data && column_of(0) == 0) {
        *args.log_sum_exp.row(strip_.batch, strip_.head, query) = log_sum_exp(sum, row.level);
      }
      // Each test fails on NaN. An additive mask may have overflowed to -inf in base 2.
      const float reach = sum == 0 && !args.mask.additive ? 0 : fabsf(row.top);
      const bool scores_carried = reach < kLargestLevel && row.factor * largest_key_scale_ <=
                                                               kLargestFactor * fmaxf(reach, 1);
      const bool values_carried =
          largest <= FLT_MAX && largest >= kExposureShare * row.exposure * inverse;
      doubted |= inside && !(scores_carried && values_carried);
    }
    report_doubt(doubts[query_strips(args).index_of(strip_)], doubted);
  }

 private:
  static constexpr int kBoxes = kWidth / kBoxChannels;
  static constexpr int kStrips = kKeys / kStripRows;
  static_assert(kStrips <= 2);
  // A weight at its tile's level is 2 to this power.
  static constexpr float kWeightExponent = 15;
  // How far a tile's level may lie below the row's top. It keeps the totals from overflowing.
  static constexpr float kDeepestLevel = 30;
  static constexpr float kNoLevel = -8 * kLargestLevel;
  // Faint parts of a query and a key move their product by about 2^-6. With a factor up to
  // this, that is 2^-22 of the larger of 1 and the row's largest score.
  static constexpr float kLargestFactor = 0x1p-22F / 0x1p-6F;
  // A faint weight or value errs by 2^-25, and meets up to 2^16. A tile's worth of such errors
  // must stay under 2^-20 of the row's largest output.
  static constexpr float kExposureShare = kKeys * 0x1p-9F * 0x1p20F;

  struct Row {
    float factor;            // from a product with unscaled keys to a score in base 2
    float top = kNoLevel;    // the highest level so far
    float level = kNoLevel;  // that of the last tile, in which `sum` and the totals are counted
    float carry;             // from the level before it to that one
    float sum = 0;           // of this thread's weights
    float exposure = 0;      // the tiles' scales of values, weighted by their levels
  };

  // The exponent is taken out first, as its sum with the logarithm would round twice.
  __device__ static float log_sum_exp(float sum, float level) {
    int exponent = 0;
    const float fraction = frexpf(sum, &exponent);
    return (level - kWeightExponent + exponent) * (1.0 / kLog2E) + logf(fraction);
  }

  Strip strip_;
  Held<kWidth> query_;
  float totals_[kBoxes][kBoxSums] = {};
  Row rows_[2];
  float largest_key_scale_ = 0;
};

}  // namespace rungs::attention::f32
