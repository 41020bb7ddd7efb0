#include "google_report.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "rungs/harness/errors.hpp"

namespace rungs::bench {
namespace {

class Silent : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

// A template, because versions before 1.8 have no SkipWithMessage.
template <class State>
void skip(State& state, const harness::Outcome& outcome) {
  const std::string message = fmt::format("{}: {}", name_of(outcome.status), outcome.message);
  if constexpr (requires { state.SkipWithMessage(message); }) {
    if (!outcome.failed()) return state.SkipWithMessage(message);
  }
  state.SkipWithError(message.c_str());
}

// No user counters: the library's CSV writer aborts if a failed row lacks them.
void add_benchmark(const Result& result) {
  const std::vector<harness::Sample>& samples = result.outcome.samples;
  const auto report = [&, next = std::size_t{0}](benchmark::State& state) mutable {
    if (samples.empty()) return skip(state, result.outcome);
    const harness::Sample& sample = samples[next++ % samples.size()];
    while (state.KeepRunning()) state.SetIterationTime(sample.time_us / 1e6);
    state.SetItemsProcessed(static_cast<Index>(result.cost.flops));
    state.SetBytesProcessed(static_cast<Index>(result.cost.bytes));
    state.SetLabel(fmt::format("error={:.3g}", result.outcome.error.value_or(0)));
  };
  benchmark::RegisterBenchmark(result.subject->name().c_str(), report)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(std::max<int>(1, static_cast<int>(samples.size())));
}

// These flags shape the library's console report, so they ask for it.
bool wants_console(const Options& options) {
  const auto shapes_console = [](std::string_view flag) {
    return flag.find("aggregates_only") != flag.npos ||
           flag.find("counters_tabular") != flag.npos || flag.find("time_unit") != flag.npos;
  };
  return !options.format.empty() ||
         (options.out.empty() && std::ranges::any_of(options.other_flags, shapes_console));
}

}  // namespace

void start_google_benchmark(const Options& options, const char* program) {
  static std::vector<std::string> words;  // the library keeps pointers to them
  words = {program, "--benchmark_time_unit=us"};
  words.insert(words.end(), options.other_flags.begin(), options.other_flags.end());
  std::vector<char*> pointers(words.size());
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  int count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data());
  if (count > 1) {
    throw harness::BadInput(fmt::format("unknown argument '{}'; see --help", pointers[1]));
  }
}

void check_google_output(const Options& options) {
  if (options.out.empty()) return;
  std::error_code ignored;
  const bool replaces = std::filesystem::is_regular_file(options.out, ignored) &&
                        !std::filesystem::is_empty(options.out, ignored);
  if (!options.results.empty() && std::filesystem::weakly_canonical(options.out, ignored) ==
                                      std::filesystem::weakly_canonical(options.results, ignored)) {
    throw harness::BadInput("--results and --benchmark_out name the same file");
  }
  if (!std::ofstream(options.out, std::ios::app)) {
    throw harness::BadInput(fmt::format("cannot write {}: {}", options.out, std::strerror(errno)));
  }
  if (replaces) fmt::print(stderr, "{} will be replaced when the run ends.\n", options.out);
}

void report_to_google_benchmark(const std::vector<Results>& groups, const Options& options) {
  for (const Results& group : groups) {
    for (const Result& result : group) add_benchmark(result);
  }
  for (const Processor processor : {Processor::gpu, Processor::cpu}) {
    const std::string device = device_name(processor);
    if (!device.empty())
      benchmark::AddCustomContext(processor == Processor::gpu ? "gpu" : "cpu", device);
  }
  const Conditions conditions = conditions_of(options);
  benchmark::AddCustomContext("cache", conditions.cache);
  benchmark::AddCustomContext("regime", conditions.regime);
  benchmark::AddCustomContext("inputs", conditions.inputs);
  Silent silent;
  benchmark::RunSpecifiedBenchmarks(wants_console(options) ? nullptr : &silent, ".");
  benchmark::Shutdown();
}

}  // namespace rungs::bench
