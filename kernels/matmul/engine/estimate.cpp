#include "matmul/engine/estimate.hpp"

#include <cmath>

#include "matmul/engine/schedule.hpp"

namespace rungs::matmul::engine {
namespace {

// Costs in microseconds, fitted to timings of many plans and shapes on an H100 with a cold L2. They
// are not measurements of the card. A size is a share of 128 x 256 sums.
constexpr double kLargestTile = 128 * 256;

// Of one step along K.
constexpr double kMultiply = 0.392;       // for each size
constexpr double kIdleColumns = 25.1;     // further columns that a tile counts as
constexpr double kPowerSlowdown = 0.625;  // what a busy card adds to that, as a share
constexpr double kGrouped = 0.96;  // the factor on it where the pairs of a group share their rows
constexpr double kPromote = 1.22;  // and E4M3's
constexpr double kShortestStep = 0.0887;
constexpr double kLoadLatency = 0.9;       // which the stages in flight divide among them
constexpr double kIssueLine = 0.000814;    // for each line that a block asks TMA for
constexpr double kIssueStraddling = 1.79;  // further lines that a straddling one counts as
constexpr double kOddStraddling = 0.983;   // what tiles that start in mid-line count as
constexpr double kReceiveLine = 0.000927;
constexpr double kL2Line = 1.31e-5;    // for each line that any block asks for
constexpr double kL2Unmerged = 0.5;    // the share of lone blocks' requests that L2 serves singly
constexpr double kL2Delivery = 0.135;  // further lines that each delivery counts as

// Of a job, and of the whole product.
constexpr double kJob = 0.496;
constexpr double kStoreAtOnce = 0.406;  // for each size of 16-bit results that are not deferred
constexpr double kStoreLast = 1.81;     // for each size of 16-bit results
constexpr double kInHalves = 0.828;     // the factor on that for a tile that ends in halves
constexpr double kShare = 0.378;
constexpr double kEachSharer = 0.0475;
constexpr double kSecondBlock = 0.223;
constexpr double kReadBytesPerUs = 3.92e6;
// What reading an operand from several areas adds, as a share. Less if their jobs are neighbours.
constexpr double kReadApart = 0.277;
constexpr double kReadTogether = 0.025;
// And reading it in single lines, once the blocks have had time to drift apart.
constexpr double kReadThin = 0.111;
constexpr double kStepsToDrift = 512;
constexpr double kWrittenBytesPerUs = 3e6;
constexpr double kBytesLeftInL2 = 8e6;

struct MergeCost {
  double fixed;
  double each_size;
  double each_split;
  double traffic;  // for each size of all the parts
};
constexpr MergeCost kClusterMerge{0.725, 4.51, 0.0408, 0.0208};
constexpr MergeCost kWorkspaceMerge{3.14, 3.24, 0.0959, 0.0306};

// A little more than the largest: work that overlaps still gets in its own way.
template <class... Times>
double overlapped(Times... times) {
  const auto square = [](double value) { return value * value; };
  return std::sqrt(std::sqrt(std::sqrt((square(square(square(times))) + ...))));
}

// What a block loads of one operand in a step, in lines.
struct Load {
  Load(const Side& side, int extent, int tile_extent, int tiles_in_area, int sharers, int line) {
    const int longest = std::min(extent, tile_extent);
    const bool starts_in_mid_line =
        !side.k_major && tile_extent % line != 0 && extent > tile_extent;
    const double straddling = std::max(side.straddling, starts_in_mid_line ? kOddStraddling : 0);
    average =
        static_cast<double>(extent) / ceil_div(extent, tile_extent * tiles_in_area) / tiles_in_area;
    asked = average / sharers;
    received = side.k_major ? longest : round_up(longest, line);
    issued = received / sharers * (1 + kIssueStraddling * straddling);
    thin = !side.k_major && tile_extent * tiles_in_area == line && extent > line;
  }

  double average;  // over all tiles, ragged ones too
  double asked;
  double received;
  double issued;
  bool thin;
};

class Estimate {
 public:
  Estimate(const Shape& shape, const Plan& plan, int multiprocessors)
      : shape_(shape),
        plan_(plan),
        multiprocessors_(multiprocessors),
        schedule_(make_schedule(shape, plan, multiprocessors)),
        left_(shape.left, shape.rows, plan.tile.rows, plan.cluster_rows, plan.cluster_columns,
              kLineBytes / shape.in_bytes),
        right_(shape.right, shape.columns, plan.tile.columns, plan.cluster_columns,
               plan.cluster_rows, kLineBytes / shape.in_bytes) {}

  double total() const {
    const int parts = schedule_.jobs - schedule_.whole_areas;
    const double work = waves(schedule_.whole_areas, shape_.steps()) +
                        waves(parts, ceil_div(shape_.steps(), plan_.splits));
    return start() + overlapped(work, memory()) + finish(parts);
  }

 private:
  double size() const { return plan_.tile.rows * plan_.tile.columns / kLargestTile; }
  double used_size() const { return left_.average * right_.average / kLargestTile; }

  // How many jobs run at once.
  int wave(int blocks_per_sm) const {
    if (plan_.merge == Merge::cluster) {
      return plan_.splits * clusters_at_once(plan_.splits, blocks_per_sm, multiprocessors_);
    }
    return clusters_at_once(plan_.sharing_blocks(), blocks_per_sm, multiprocessors_);
  }

  double waves(int jobs, int steps) const {
    if (jobs == 0) return 0;
    const double count = ceil_div(jobs, wave(plan_.blocks_per_sm));
    const double blocks = jobs / count * plan_.sharing_blocks();
    const int per_sm = jobs / count > wave(1) ? 2 : 1;
    const double busy = blocks * used_size() / (multiprocessors_ * per_sm * size());
    double multiply =
        size() * (1 + kIdleColumns / plan_.tile.columns) * kMultiply * (1 + kPowerSlowdown * busy);
    if (schedule_.groups_rows) multiply *= kGrouped;
    if (shape_.in_bytes == 1) multiply *= kPromote;
    const double asked = blocks * (left_.asked + right_.asked);
    const bool lone = plan_.sharing_blocks() == 1 && plan_.merge == Merge::workspace;
    const double from_l2 =
        asked * (lone ? kL2Unmerged : 1) + kL2Delivery * blocks * (left_.average + right_.average);
    const double step = overlapped(
        per_sm * multiply, kShortestStep, kLoadLatency / (stages_that_fit(shape_, plan_) - 1),
        per_sm * kIssueLine * (left_.issued + right_.issued),
        per_sm * kReceiveLine * (left_.received + right_.received), kL2Line * from_l2);
    const double store = defers_stores() ? 0 : kStoreAtOnce * size() * shape_.out_bytes / 2;
    return count * (steps * step + kJob) + (count - 1) * store;
  }

  bool defers_stores() const { return plan_.tile.defers_stores(shape_.in_bytes); }

  double memory() const {
    const double rows = shape_.rows;
    const double columns = shape_.columns;
    const double thin = kReadThin * std::min(1.0, shape_.steps() / kStepsToDrift / plan_.splits);
    double lines = rows * (1 + left_.thin * thin) + columns * (1 + right_.thin * thin);
    if (columns > plan_.area().columns) lines += rows * kReadApart;
    if (rows > plan_.area().rows)
      lines += columns * (plan_.splits > 1 ? kReadApart : kReadTogether);
    const double read = lines * shape_.steps() * kLineBytes;
    const double written = rows * columns * shape_.out_bytes - kBytesLeftInL2;
    return read / kReadBytesPerUs + std::max(0.0, written) / kWrittenBytesPerUs;
  }

  double start() const {
    const int sharing = plan_.sharing_blocks();
    return (sharing > 1 ? kShare + kEachSharer * sharing : 0) +
           (plan_.blocks_per_sm - 1) * kSecondBlock;
  }

  double finish(int parts) const {
    const double size = std::min(plan_.tile.rows, shape_.rows) *
                        std::min(plan_.tile.columns, shape_.columns) / kLargestTile;
    if (plan_.splits == 1) {
      const double factor = plan_.tile.ends_in_halves(shape_.in_bytes) ? kInHalves : 1;
      return kStoreLast * size * factor * shape_.out_bytes / 2;
    }
    const MergeCost cost = plan_.merge == Merge::cluster ? kClusterMerge : kWorkspaceMerge;
    return cost.fixed + cost.each_size * size + cost.each_split * plan_.splits +
           cost.traffic * parts * plan_.sharing_blocks() * used_size();
  }

  const Shape& shape_;
  const Plan& plan_;
  int multiprocessors_;
  Schedule schedule_;
  Load left_;
  Load right_;
};

}  // namespace

double estimated_time(const Shape& shape, const Plan& plan, int multiprocessors) {
  return Estimate(shape, plan, multiprocessors).total();
}

}  // namespace rungs::matmul::engine
