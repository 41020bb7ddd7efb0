// Cuts a batch of products into jobs, and orders them so that neighbours share operands in L2.
//
// A job is a tile of one result, over some of K, which is counted in K tiles. Whole tiles come
// first. Those that would leave workers idle can be cut along K, and their parts are added up
// later.
#pragma once

#include <algorithm>
#include <string>

#include "common/divisor.hpp"

namespace rungs::core {

struct Tile {
  int rows;
  int columns;

  RUNGS_HOST_DEVICE constexpr int area() const { return rows * columns; }
  constexpr bool operator==(const Tile&) const = default;
  std::string name() const { return std::to_string(rows) + "x" + std::to_string(columns); }
};

struct Corner {
  int row;
  int column;
};

struct Place {
  int batch;
  Corner corner;
};

// Matrix by matrix, in bands of rows: down each column of a band, and then on to the next column.
struct TileOrder {
  // `band` is in tiles. At 1, the order is by rows.
  constexpr TileOrder(int matrices, Index rows, Index columns, Tile tile, int band = 1)
      : tile(tile),
        down(ceil_div(rows, tile.rows)),
        across(ceil_div(columns, tile.columns)),
        count(matrices * down * across),
        matrix_tiles(down * across),
        band_height(std::min(band, down)),
        band_tiles(band_height.value() * across),
        last_band_height(std::max(1, down % band_height.value())) {}

  // kByRows promises one matrix and bands of 1, and saves the divisions for the rest.
  template <bool kByRows = false>
  RUNGS_HOST_DEVICE constexpr Place place(int index) const {
    if (kByRows) return {0, {index / band_tiles * tile.rows, index % band_tiles * tile.columns}};
    const int in_matrix = index % matrix_tiles;
    const int band = in_matrix / band_tiles;
    const int in_band = in_matrix % band_tiles;
    const int top = band * band_height.value();
    const Divisor height = top + band_height.value() <= down ? band_height : last_band_height;
    // Odd bands run backwards, so each starts on the columns that the one before left in L2.
    const bool backwards = band % 2 == 1 && band_height.value() > 1;
    const int column = backwards ? across - 1 - in_band / height : in_band / height;
    return {index / matrix_tiles, {(top + in_band % height) * tile.rows, column * tile.columns}};
  }

  Tile tile;
  int down;
  int across;
  int count;
  Divisor matrix_tiles;
  Divisor band_height;
  Divisor band_tiles;
  Divisor last_band_height;
};

struct Job : Place {
  int first_k_tile;
  int k_tiles;
  int slot;  // for its part of a cut tile; negative if it has the whole tile

  RUNGS_HOST_DEVICE constexpr bool whole() const { return slot < 0; }
  RUNGS_HOST_DEVICE constexpr bool empty() const { return k_tiles <= 0; }
};

// The slots that hold a cut tile's parts, in the order of K.
struct Slots {
  int first;
  int stride;
  int count;
};

// What becomes of the tiles that would leave workers idle.
enum class Cut { none, split_k, stream_k };

// A worker, which is a block or a cluster, does every `workers`-th job.
struct Schedule {
  // Whole tiles, for a card that runs `wave` workers at once.
  constexpr Schedule(const TileOrder& order, int k_tiles, int wave)
      : order(order),
        k_tiles(k_tiles),
        whole_tiles(order.count),
        jobs(order.count),
        workers(std::min(jobs, wave)),
        per_split(k_tiles) {}

  // Split-K: each of the last `tiles` is cut at the same places. Neighbouring jobs are the same
  // stretch of several tiles, whose loads L2 can merge, or, `by_tile`, one tile's stretches.
  static constexpr Schedule split_k(const TileOrder& order, int k_tiles, int wave, int tiles,
                                    int splits, bool by_tile = false) {
    Schedule schedule(order, k_tiles, wave);
    splits = std::min(splits, k_tiles);
    if (tiles == 0 || splits <= 1) return schedule;
    schedule.whole_tiles -= tiles;
    schedule.jobs += tiles * (splits - 1);
    schedule.workers = std::min(schedule.jobs, wave);
    schedule.splits = Divisor(splits);
    schedule.neighbours = Divisor(by_tile ? splits : tiles);
    schedule.by_tile = by_tile;
    schedule.per_split = k_tiles / splits;
    schedule.longer_splits = k_tiles % splits;
    return schedule;
  }

  // Stream-K (Osama et al., arXiv 2301.03598): the last wave's tiles are laid end to end along K,
  // and each worker takes an equal share. A share reaches into two tiles at most.
  static constexpr Schedule stream_k(const TileOrder& order, int k_tiles, int wave) {
    constexpr Index kLongestRow = 1 << 30;
    Schedule schedule(order, k_tiles, wave);
    const int tiles = order.count % wave;
    const Index row = Index{tiles} * k_tiles;
    if (tiles == 0 || row > kLongestRow || ceil_div(row, wave) == k_tiles) return schedule;
    schedule.share = ceil_div(row, wave);
    schedule.whole_tiles -= tiles;
    schedule.workers = schedule.whole_tiles > 0 ? wave : ceil_div(row, schedule.share);
    schedule.jobs = schedule.whole_tiles + 2 * schedule.workers;
    return schedule;
  }

  // Past a worker's last job, it gets an empty one.
  RUNGS_HOST_DEVICE constexpr Job job(int index) const {
    if (index >= jobs) return {};
    return placed(share == 0 || index < whole_tiles ? split_stretch(index)
                                                    : streamed_stretch(index));
  }

  // The same with no branch, for a kernel that is in a hurry to start. The job must exist.
  template <bool kByRows = false>
  RUNGS_HOST_DEVICE constexpr Job job_without_stream_k(int index) const {
    return placed<kByRows>(split_stretch(index));
  }

  RUNGS_HOST_DEVICE constexpr int first_k_tile(int split) const {
    return split * per_split + std::min(split, longer_splits);
  }

  RUNGS_HOST_DEVICE constexpr int cut_tiles() const { return order.count - whole_tiles; }

  RUNGS_HOST_DEVICE constexpr Slots slots_of(int cut_tile) const {
    const int count = splits.value();
    if (by_tile) return {cut_tile * count, 1, count};
    if (share == 0) return {cut_tile, cut_tiles(), count};
    const int first = cut_tile * k_tiles.value() / share;
    return {first + cut_tile, 1, ((cut_tile + 1) * k_tiles.value() - 1) / share - first + 1};
  }

  // A slot is a tile of sums.
  template <class Sum = float>
  constexpr std::size_t slot_bytes() const {
    return sizeof(Sum) * order.tile.area() *
           (share > 0 ? workers + cut_tiles() : jobs - whole_tiles);
  }

  // The K tiles of the longest part, and of the busiest worker.
  constexpr int longest_part() const {
    return cut_tiles() == 0 ? 0 : share > 0 ? share : per_split + (longer_splits > 0);
  }
  constexpr Index longest_run() const {
    const Index parts = share > 0 ? 1 : ceil_div(jobs - whole_tiles, workers);
    return ceil_div(whole_tiles, workers) * k_tiles.value() + parts * longest_part();
  }

  TileOrder order;
  Divisor k_tiles;  // of a whole tile
  int whole_tiles;
  int jobs;
  int workers;
  Divisor splits{1};
  Divisor neighbours{1};
  int per_split;
  int longer_splits = 0;  // the first few have one K tile more
  bool by_tile = false;
  int share = 0;  // K tiles for each worker, under stream-K

 private:
  struct Stretch {
    int tile;
    int first_k_tile;
    int k_tiles;
    int slot;
  };

  template <bool kByRows = false>
  RUNGS_HOST_DEVICE constexpr Job placed(Stretch of) const {
    return {order.place<kByRows>(of.tile), of.first_k_tile, of.k_tiles, of.slot};
  }

  RUNGS_HOST_DEVICE constexpr Stretch split_stretch(int index) const {
    const int part = index - whole_tiles;
    const bool whole = part < 0;
    const int near = whole ? 0 : part % neighbours;
    const int far = whole ? 0 : part / neighbours;
    const int split = by_tile ? near : far;
    return {whole ? index : whole_tiles + (by_tile ? far : near), first_k_tile(split),
            whole ? k_tiles.value() : per_split + (split < longer_splits), part};
  }

  RUNGS_HOST_DEVICE constexpr Stretch streamed_stretch(int index) const {
    const bool second = index - whole_tiles >= workers;
    const int worker = index - whole_tiles - (second ? workers : 0);
    const int tile = worker * share / k_tiles + second;
    const int begin = worker * share - tile * k_tiles.value();
    const int end = tile < cut_tiles() ? std::min(begin + share, k_tiles.value()) : 0;
    // Each next part has a later worker, a later tile or both, so no two have the same sum.
    return {whole_tiles + tile, std::max(begin, 0), end - std::max(begin, 0), worker + tile};
  }
};

}  // namespace rungs::core
