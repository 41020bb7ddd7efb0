#include "rungs/bench_main.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "filter.hpp"
#include "google_report.hpp"
#include "options.hpp"
#include "plan.hpp"
#include "recovery.hpp"
#include "results_file.hpp"
#include "rungs/harness/errors.hpp"
#include "rungs/harness/gpu.hpp"
#include "runner.hpp"
#include "table.hpp"

namespace rungs::bench {
namespace {

using harness::BadInput;

void list_rungs(const Filter& filter) {
  bool any = false;
  for (const harness::Family& family : harness::families()) {
    for (const harness::Ladder& ladder : family.ladders) {
      for (const harness::Contender& rung : ladder.contenders) {
        const std::string name = fmt::format("{}/{}/{}", family.name, ladder.type, rung.name);
        if (!filter.matches(name) && !filter.matches(name + "/")) continue;
        const std::string why = why_unavailable(rung);
        fmt::print("{:30}  {:20}  {}{}\n", name, harness::describe(rung.needs), rung.idea,
                   why.empty() ? "" : fmt::format(" [not here: {}]", why));
        any = true;
      }
    }
  }
  if (!any) throw BadInput("the filter matches no rung; --list alone shows them all");
}

// Checks and profiles are saved only on request: their rows would be mistaken for measurements.
bool saves_results(const Options& options) {
  return !options.results.empty() ||
         !(options.selection.check_only || options.profile || harness::instrumented());
}

int report(const std::vector<Results>& groups, const Options& options, const Journal& journal) {
  if (!options.selection.check_only) report_to_google_benchmark(groups, options);
  if (options.selection.check_only) {
    fmt::print("{}", format_checks(groups));
  } else if (options.format.empty() || options.format == "console") {
    for (const Results& group : groups)
      fmt::print("{}", format_table(group, options.selection.tune));
  }
  std::fflush(stdout);

  std::ptrdiff_t failures = 0;
  for (const Results& group : groups) {
    failures += std::ranges::count_if(group, &harness::Outcome::failed, &Result::outcome);
  }
  if (std::filesystem::is_regular_file(journal.results_path)) {
    fmt::print(stderr, "\nResults: {}\n", journal.results_path);
  }
  if (failures > 0) fmt::print(stderr, "{} benchmark(s) were wrong or failed.\n", failures);
  return failures > 0 ? 1 : 0;
}

int run(const Options& options, char** argv) {
  start_google_benchmark(options, argv[0]);
  const std::string no_gpu = harness::gpu::open(options.device);
  if (!no_gpu.empty() && options.require_gpu) {
    throw BadInput(fmt::format("--require-gpu was given, but there is no GPU: {}", no_gpu));
  }
  if (options.list_rungs) {
    list_rungs(Filter(options.selection.filter));
    return 0;
  }
  const std::vector<Group> plan = make_plan(options.selection, options.settings.seed);
  if (options.list_benchmarks) {
    for (const Group& group : plan) {
      for (const harness::Case& subject : group) fmt::print("{}\n", subject.name());
    }
    return 0;
  }

  Journal journal = open_journal(argv);
  if (!journal.resumed) {
    check_memory(plan);
    check_google_output(options);
    if (saves_results(options)) journal.results_path = create_results_file(options);
    record_results_path(journal.results_path);
    if (!no_gpu.empty()) fmt::print(stderr, "No GPU ({}), so only CPU rungs run.\n", no_gpu);
  }
  return report(run_plan(plan, options, journal), options, journal);
}

int complain(const std::exception& failure, int status) {
  std::string line = failure.what();
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  fmt::print(stderr, "rungs_bench: {}\n", line);
  return status;
}

}  // namespace
}  // namespace rungs::bench

int rungs::bench_main(int argc, char** argv) {
  try {
    const auto options = bench::parse_options(argc, argv);
    return options ? bench::run(*options, argv) : 0;
  } catch (const harness::BadInput& failure) {
    return bench::complain(failure, 2);
  } catch (const std::exception& failure) {
    return bench::complain(failure, 1);
  }
}
