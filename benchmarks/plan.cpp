#include "plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "filter.hpp"
#include "rungs/harness/errors.hpp"
#include "rungs/harness/gpu.hpp"
#include "shapes_file.hpp"
#include "suites.hpp"

namespace rungs::bench {
namespace {

using harness::BadInput;
using harness::Case;
using harness::Contender;
using harness::Family;
using harness::Ladder;

// Operations beyond which a CPU case takes minutes: about 2048^3, or 600^3 for the naive loop.
// Beside a GPU, where the CPU rungs are a sideshow, the limit is about 1024^3.
constexpr double kCpuFlops = 1.8e10;
constexpr double kCpuFlopsBesideGpu = 2.2e9;
constexpr double kNaiveCpuFlops = 4.4e8;

bool has_gpu() { return harness::gpu::card() != nullptr; }

bool is_slow_on_cpu(const Case& subject) {
  if (subject.processor() != Processor::cpu) return false;
  const bool naive = subject.ladder->family == "matmul" && subject.contender.name == "cpu_naive";
  const double limit = has_gpu() ? kCpuFlopsBesideGpu : kCpuFlops;
  return subject.make_problem()->cost().flops > (naive ? kNaiveCpuFlops : limit);
}

class Planner {
 public:
  Planner(const Selection& selection, std::uint64_t seed)
      : selection_(selection), filter_(selection.filter), seed_(seed) {
    for (const std::string& text : selection.shapes) given_.push_back({text});
    if (!selection.shapes_file.empty()) {
      std::ranges::move(read_shapes_file(selection.shapes_file), std::back_inserter(given_));
    }
    if (!selection.suite.empty()) {
      suite_ = &*std::ranges::find(suites(), selection.suite, &Suite::name);
    } else if (given_.empty() && !filter_.given() && !selection.tune) {
      suite_ = &suites().front();
    }
    for (const GivenShape& shape : given_) assign(shape);
  }

  std::vector<Group> plan() {
    std::vector<Group> groups;
    for (const Family& family : harness::families()) {
      for (const Processor processor : {Processor::gpu, Processor::cpu}) {
        for (const Ladder& ladder : family.ladders) {
          for (const std::string& shape : shapes_of(family, ladder, processor)) {
            Group group = group_of(ladder, shape, processor);
            if (!group.empty()) groups.push_back(std::move(group));
          }
        }
      }
    }
    if (groups.empty()) throw nothing_selected();

    // Without a GPU its rows are only listed, as skipped, when they are what was asked for.
    const auto on_gpu = [](const Group& group) { return group[0].processor() == Processor::gpu; };
    if (!has_gpu() && !filter_.given() && !std::ranges::all_of(groups, on_gpu)) {
      std::erase_if(groups, on_gpu);
    }
    return groups;
  }

 private:
  // Whether the selection could pick a rung of the family at a shape so spelled.
  bool wants(const Family& family, const std::string& shape) const {
    if (!filter_.given() && selection_.suite != "course") return family.name == "matmul";
    return std::ranges::any_of(family.ladders, [&](const Ladder& ladder) {
      return std::ranges::any_of(ladder.contenders, [&](const Contender& rung) {
        return !selected(ladder, rung, shape).empty();
      });
    });
  }

  // Gives the shape to every wanted family that can read it.
  void assign(const GivenShape& shape) {
    if (shape.family) return shapes_by_family_[shape.family].push_back(shape.text);
    std::string complaint;
    bool taken = false;
    for (const Family& family : harness::families()) {
      try {
        const std::string canonical = family.canonical_shape(shape.text);
        if (!wants(family, canonical)) continue;
        shapes_by_family_[&family].push_back(canonical);
        taken = true;
      } catch (const BadInput& failure) {
        if (complaint.empty() && wants(family, shape.text)) complaint = failure.what();
      }
    }
    if (!taken && !complaint.empty()) throw BadInput(shape.origin + complaint);
  }

  std::vector<std::string> shapes_of(const Family& family, const Ladder& ladder,
                                     Processor processor) {
    std::vector<std::string> shapes;
    std::set<std::string> seen;
    for (const std::string& text :
         given_.empty() ? suite_->shapes(family, processor, seed_) : shapes_by_family_[&family]) {
      const std::string shape = family.canonical_shape(text);
      const std::string fitted = ladder.fit_shape ? ladder.fit_shape(shape) : shape;
      if (seen.insert(fitted).second) shapes.push_back(fitted);
    }
    return shapes;
  }

  // A filter asks for a rung that the suite leaves out if it depends on that rung's name, or on a
  // type that the suite leaves out altogether.
  bool is_asked_for(const Ladder& ladder, const std::string& rung, const std::string& shape) const {
    const bool type_in_suite = std::ranges::any_of(
        ladder.contenders, [&](const Contender& other) { return suite_->names(ladder, other); });
    const bool family_in_suite = (ladder.family == "matmul") != (suite_->name == "course");
    const std::string name = fmt::format("{}/{}/{}/{}", ladder.family, ladder.type, rung, shape);
    const std::string masked = fmt::format("{}/{}/?/{}", family_in_suite ? ladder.family : "?",
                                           type_in_suite ? ladder.type : "?", shape);
    return filter_.matches(name) && !filter_.matches(masked);
  }

  // The rung itself if it is selected, and those of its configurations that are.
  std::vector<const Contender*> selected(const Ladder& ladder, const Contender& rung,
                                         const std::string& shape) const {
    const auto name_of = [&](const Contender& contender) {
      return fmt::format("{}/{}/{}/{}", ladder.family, ladder.type, contender.name, shape);
    };
    bool itself = suite_->names(ladder, rung) ? filter_.matches(name_of(rung))
                                              : is_asked_for(ladder, rung.name, shape);
    if (selection_.tune && !filter_.given() && rung.configs.empty()) itself = false;
    std::vector<const Contender*> chosen;
    if (itself) chosen.push_back(&rung);
    for (const Contender& config : rung.configs) {
      if ((itself && selection_.tune) ||
          (filter_.mentions(":") && filter_.matches(name_of(config)))) {
        chosen.push_back(&config);
      }
    }
    return chosen;
  }

  Group group_of(const Ladder& ladder, const std::string& shape, Processor processor) const {
    Group group;
    bool wanted = false;
    for (const Contender& rung : ladder.contenders) {
      if (rung.needs.processor != processor) continue;
      std::vector<const Contender*> chosen = selected(ladder, rung, shape);
      const bool asked = !chosen.empty();
      const bool yardstick = rung.name == ladder.gpu_baseline || rung.name == ladder.cpu_baseline ||
                             rung.name == "copy";
      if (!asked && yardstick && !selection_.check_only) chosen.push_back(&rung);
      for (const Contender* contender : chosen) {
        Case subject{&ladder, *contender, shape};
        subject.contender.configs.clear();
        if (is_slow_on_cpu(subject) && !(chose_shapes() && filter_.mentions("cpu"))) {
          if (!chose_shapes() || has_gpu()) continue;
          subject.skip = "slow at this size; --benchmark_filter=cpu runs it all the same";
        }
        wanted = wanted || asked;
        group.push_back(std::move(subject));
      }
    }
    return wanted ? group : Group{};
  }

  // Whether the shapes are other than those that each family picked for its CPU rungs.
  bool chose_shapes() const {
    return !given_.empty() || (!selection_.suite.empty() && selection_.suite != "ladder");
  }

  BadInput nothing_selected() const {
    if (selection_.tune && !filter_.given()) {
      return BadInput("--tune found no configurations to rank: only GPU rungs have any");
    }
    std::vector<std::string> names;
    for (const Family& family : harness::families()) {
      for (const Ladder& ladder : family.ladders) {
        for (const Contender& rung : ladder.contenders) {
          names.push_back(fmt::format("{}/{}/{}", family.name, ladder.type, rung.name));
        }
      }
    }
    return BadInput(
        fmt::format("the filter '{}' matches no benchmark at these shapes (--shape adds others); "
                    "nearest rungs: {}",
                    selection_.filter, fmt::join(filter_.nearest(names), ", ")));
  }

  const Selection& selection_;
  Filter filter_;
  std::uint64_t seed_;
  const Suite* suite_ = &everything();
  std::vector<GivenShape> given_;
  std::map<const Family*, std::vector<std::string>> shapes_by_family_;
};

// Deals the shapes out in turn. All that shares a shape stays together, so ratios are of one card.
void keep_shard(std::vector<Group>& plan, const std::string& text) {
  std::smatch numbers;
  if (!std::regex_match(text, numbers, std::regex("([0-9]{1,6})/([0-9]{1,6})")) ||
      std::stoul(numbers[1]) >= std::stoul(numbers[2])) {
    throw BadInput(fmt::format("--shard: '{}' is not I/N with I below N, such as 0/4", text));
  }
  const auto key = [](const Group& group) {
    return group[0].ladder->family + "/" + group[0].shape;
  };
  std::map<std::string, std::size_t> turns;
  for (const Group& group : plan) turns.try_emplace(key(group), turns.size());
  std::erase_if(plan, [&](const Group& group) {
    return turns[key(group)] % std::stoul(numbers[2]) != std::stoul(numbers[1]);
  });
}

}  // namespace

std::vector<Group> make_plan(const Selection& selection, std::uint64_t seed) {
  std::vector<Group> plan = Planner(selection, seed).plan();
  if (!selection.shard.empty()) keep_shard(plan, selection.shard);
  return plan;
}

void check_memory(const std::vector<Group>& plan) {
  const double host_bytes = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const double gpu_bytes = has_gpu() ? harness::gpu::free_bytes() : 0;
  for (const Group& group : plan) {
    const bool on_gpu = group[0].processor() == Processor::gpu;
    if (on_gpu && !has_gpu()) continue;
    std::map<std::string, double> by_problem;
    for (const Case& subject : group) {
      by_problem[subject.problem_key()] = subject.make_problem()->memory_bytes();
    }
    double needed = 0;
    for (const auto& [key, bytes] : by_problem) needed += bytes;
    const double available = on_gpu ? gpu_bytes : host_bytes;
    if (needed > available) {
      throw BadInput(
          fmt::format("shape {} needs {:.1f} GB of memory for {}/{} and its reference, and the {} "
                      "has {:.1f} GB",
                      group[0].shape, needed / 1e9, group[0].ladder->family, group[0].ladder->type,
                      on_gpu ? "GPU" : "host", available / 1e9));
    }
  }
}

}  // namespace rungs::bench
