#include "results_file.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "rungs/harness/errors.hpp"
#include "rungs/harness/gpu.hpp"
#include "rungs/harness/nvml.hpp"

namespace rungs::bench {

// Generated at build time.
extern const char* const kBuiltCommit;

namespace {

using harness::BadInput;
using harness::Sample;

constexpr int kFormat = 1;
constexpr std::string_view kHeader =
    "format,name,repetition,status,message,time_us,launches,flops,bytes,baseline,error,cache,"
    "regime,inputs,seed,device,sm_mhz,throttled,driver,cuda,library,commit,timestamp,"
    "throttle_reasons,energy_j\n";

// Quoted where needed, on one line, and never read as a formula by a spreadsheet.
std::string text_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t") == 0 ? "'" : "";
  for (const char letter : text) {
    if (letter == '"') cell += '"';
    cell += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : fmt::format("\"{}\"", cell);
}

template <class Number>
std::string number_cell(std::optional<Number> number) {
  return number ? fmt::format("{:.6g}", static_cast<double>(*number)) : "";
}

std::string commit() {
  const char* told = std::getenv("RUNGS_COMMIT");
  return told && *told ? told : kBuiltCommit;
}

// The library behind the row's baseline, since that is what its ratio depends on.
std::string library_of(const harness::Case& subject) {
  if (subject.contender.library) return subject.contender.library();
  for (const harness::Contender& other : subject.ladder->contenders) {
    if (other.name == subject.baseline() && other.library) return other.library();
  }
  return "";
}

std::string row_of(const Result& result, int repetition, const Sample& sample,
                   const Options& options) {
  const harness::Case& subject = *result.subject;
  const Conditions conditions = conditions_of(options);
  const harness::gpu::Card* card =
      subject.processor() == Processor::gpu ? harness::gpu::card() : nullptr;
  const std::string reasons = harness::describe_throttling(sample.throttle_reasons.value_or(0));
  const bool timed = sample.launches > 0;
  const std::vector<std::string> cells{
      std::to_string(kFormat),
      text_cell(subject.name()),
      std::to_string(repetition),
      std::string(name_of(result.outcome.status)),
      text_cell(result.outcome.message),
      timed ? fmt::format("{:.3f}", sample.time_us) : "",
      std::to_string(sample.launches),
      fmt::format("{:.0f}", result.cost.flops),
      fmt::format("{:.0f}", result.cost.bytes),
      subject.baseline().empty() ? "" : text_cell(subject.name_of(subject.baseline())),
      number_cell(result.outcome.error),
      conditions.cache,
      conditions.regime,
      conditions.inputs,
      std::to_string(options.settings.seed),
      text_cell(device_name(subject.processor())),
      number_cell(sample.sm_mhz),
      sample.throttle_reasons ? std::to_string(int{!reasons.empty()}) : "",
      card ? text_cell(harness::nvml::driver_version()) : "",
      card ? card->cuda : "",
      text_cell(library_of(subject)),
      text_cell(commit()),
      fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
      reasons,
      number_cell(sample.energy_j)};
  return fmt::format("{}\n", fmt::join(cells, ","));
}

void write(const std::string& path, std::string_view text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (!(file << text << std::flush)) {
    throw BadInput(fmt::format("cannot write the results to {}: {}", path, std::strerror(errno)));
  }
}

}  // namespace

std::string create_results_file(const Options& options) {
  std::error_code ignored;  // writing the file reports whatever matters
  std::string path = options.results;
  if (path.empty()) {
    std::filesystem::create_directories("results/local", ignored);
    path = fmt::format("results/local/{:%Y%m%d-%H%M%S}-{}.csv", fmt::gmtime(std::time(nullptr)),
                       getpid());
  }
  if (!options.overwrite && std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::is_empty(path, ignored)) {
    throw BadInput(fmt::format("{} exists; name another file, or pass --overwrite", path));
  }
  write(path, kHeader, std::ios::trunc);
  return path;
}

void append_results(const std::string& path, const Results& results, const Options& options) {
  std::string rows;
  for (const Result& result : results) {
    if (result.outcome.samples.empty()) rows += row_of(result, 0, {}, options);
    int repetition = 0;
    for (const Sample& sample : result.outcome.samples) {
      rows += row_of(result, repetition++, sample, options);
    }
  }
  write(path, rows, std::ios::app);
}

}  // namespace rungs::bench
