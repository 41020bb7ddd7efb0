#include "runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "results_file.hpp"
#include "rungs/harness/errors.hpp"

namespace rungs::bench {
namespace {

using harness::Case;
using harness::Outcome;

constexpr int kGpuRepetitions = 10;
constexpr int kCpuRepetitions = 5;
constexpr int kTimeoutSeconds = 120;
constexpr std::string_view kClearLine = "\r\033[K";

int repetitions_for(Processor processor, const Options& options) {
  if (options.selection.check_only) return 0;
  return options.repetitions.value_or(processor == Processor::gpu ? kGpuRepetitions
                                                                  : kCpuRepetitions);
}

int timeout_for(const Options& options) {
  const harness::Timing& timing = options.settings.timing;
  if (options.timeout_seconds) return *options.timeout_seconds;
  if (harness::instrumented() || timing.launches > 1) return 0;  // no telling how long is right
  return kTimeoutSeconds + static_cast<int>(timing.min_seconds + timing.warm_up_seconds);
}

std::vector<Outcome> run_group(Group group, const std::string& position, const Options& options,
                               const Journal& journal) {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const Case& first = group.front();
  if (!terminal && !options.selection.check_only) {
    fmt::print(stderr, "{} {}/{} {}\n", position, first.ladder->family, first.ladder->type,
               first.shape);
  }
  harness::Settings settings = options.settings;
  settings.repetitions = repetitions_for(first.processor(), options);
  settings.on_step = [&](const Case* subject, std::string_view phase) {
    watch(subject, timeout_for(options));
    if (!terminal) return;
    fmt::print(stderr, "{}{} {:10} {}", kClearLine, position, phase,
               subject ? subject->name() : first.shape);
  };
  for (Case& subject : group) {
    if (journal.fatal.contains(subject.name())) subject.skip = "it ended an earlier attempt";
  }

  std::vector<Outcome> outcomes;
  try {
    outcomes = run_cases(group, settings);
  } catch (const harness::GpuLost& fault) {
    restart_after(fault.what());
  }
  watch(nullptr, 0);
  if (terminal) fmt::print(stderr, "{}", kClearLine);

  for (std::size_t i = 0; i < group.size(); ++i) {
    const std::string name = group[i].name();
    if (journal.fatal.contains(name)) outcomes[i] = journal.fatal.at(name);
    if (outcomes[i].failed()) {
      fmt::print(stderr, "{}: {}: {}\n", name, name_of(outcomes[i].status), outcomes[i].message);
    }
  }
  return outcomes;
}

}  // namespace

std::vector<Results> run_plan(const std::vector<Group>& plan, const Options& options,
                              const Journal& journal) {
  std::vector<Results> all;
  for (const Group& group : plan) {
    Results& results = all.emplace_back();
    for (const Case& subject : group)
      results.push_back({&subject, {}, subject.make_problem()->cost()});

    if (journal.finished.contains(group.front().name())) {
      for (Result& result : results) result.outcome = journal.finished.at(result.subject->name());
      continue;
    }
    const auto outcomes =
        run_group(group, fmt::format("[{}/{}]", all.size(), plan.size()), options, journal);
    for (std::size_t i = 0; i < group.size(); ++i) {
      results[i].outcome = outcomes[i];
      record_finished(group[i].name(), outcomes[i]);
    }
    if (!journal.results_path.empty()) append_results(journal.results_path, results, options);
  }
  return all;
}

}  // namespace rungs::bench
