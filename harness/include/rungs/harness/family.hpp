// The registry. harness/NAME/ defines `Family NAME_family()`, and the build lists it here.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rungs/harness/contender.hpp"

namespace rungs::harness {

enum class Rate { flops, bytes };

enum class Clock {
  stream,      // CUDA events around the work queued on the stream
  end_to_end,  // the host's clock, from the call until the whole device is idle
};

// The contenders of one family and type.
struct Ladder {
  std::string family;
  std::string type;
  MakeProblem make_problem;
  std::vector<Contender> contenders;
  std::string gpu_baseline;  // a contender's name, or empty
  std::string cpu_baseline;
  Rate rate = Rate::bytes;
  Clock clock = Clock::stream;
  // Set where the type takes only one layout: the shape that a suite's shape stands for.
  std::function<std::string(const std::string& shape)> fit_shape;
};

// A row of a shapes file, by lower-case column name.
using NamedValues = std::map<std::string, std::string>;

struct Family {
  std::string name;
  std::string shape_form;  // for --help
  // The one spelling of a shape. Throws BadInput.
  std::function<std::string(std::string_view text)> canonical_shape;
  std::vector<std::string> gpu_shapes;  // the defaults
  std::vector<std::string> cpu_shapes;
  // Small and awkward; every rung is tested on all of these, and on some random ones.
  std::vector<std::string> edge_shapes;
  std::function<std::string(std::uint64_t seed)> random_shape;
  // For --shapes: the columns that a file must have, and a shape's text from one of its rows.
  // Unset, a file needs a column named `shape`.
  std::vector<std::string> columns;
  std::function<std::string(const NamedValues& row)> shape_from_row;
  std::vector<Ladder> ladders;
  // Racecheck is far slower than the other sanitizers, so a family with many kernels names a few
  // shapes that go round every pipeline. Unset, it gets the small test shapes.
  std::vector<std::string> race_shapes;
};

const std::vector<Family>& families();
// Throws BadInput if there is none.
const Family& find_family(std::string_view name);
const Ladder& find_ladder(std::string_view family, std::string_view type);

// The family's edge shapes, then its random ones for this seed.
std::vector<std::string> test_shapes(const Family& family, std::uint64_t seed);
// Those of them that cost the family's first type at most `largest`. By default they are quick even
// under a sanitizer.
std::vector<std::string> small_test_shapes(const Family& family, std::uint64_t seed,
                                           Cost largest = {.flops = 1e7, .bytes = 4e6});

// Puts a user's contender at the top of a ladder. Call it before bench_main().
void add_contender(std::string_view family, std::string_view type, Contender contender);

template <class Args>
void add_rung(std::string_view family, std::string_view type, const Entry<Args>& entry) {
  add_contender(family, type, contender_of(entry));
}

// A ladder of the library's rungs for `Args`. ProblemType is built from (shape, processor).
template <class Args, class ProblemType>
Ladder ladder_of(std::string family, std::string type) {
  Ladder result{.family = std::move(family), .type = std::move(type)};
  result.make_problem = [](const std::string& shape, Processor processor) {
    return std::unique_ptr<Problem>(new ProblemType(shape, processor));
  };
  for (const Entry<Args>& entry : ladder<Args>()) result.contenders.push_back(contender_of(entry));
  return result;
}

// `copy`: a device copy whose reads plus writes equal the cost, in bytes, of the ladder's problem.
Contender copy_contender(const Ladder& ladder);

}  // namespace rungs::harness
