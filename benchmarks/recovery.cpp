#include "recovery.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "rungs/harness/tensor.hpp"

namespace rungs::bench {
namespace {

using harness::Outcome;
using harness::Sample;

constexpr const char* kJournalVariable = "RUNGS_JOURNAL";

int journal_fd = -1;
char** arguments = nullptr;
// Made in advance, since a signal handler may not allocate.
std::string fatal_record;  // empty if the program must end instead of restarting
std::string blame;         // how its last line then starts
std::string timeout_message;

void put(int fd, std::string_view text) {
  if (write(fd, text.data(), text.size()) != std::ssize(text)) _exit(1);
}

void put_line(int fd, std::string_view start, std::string_view message) {
  for (const std::string_view part : {start, message, {"\n"}}) put(fd, part);
}

[[noreturn]] void restart(std::string_view message) {
  alarm(0);
  if (fatal_record.empty()) {
    put_line(STDERR_FILENO, blame, message);
  } else {
    put_line(journal_fd, fatal_record, message);
    execv("/proc/self/exe", arguments);
  }
  _exit(1);
}

void on_signal(int signal) {
  if (signal == SIGALRM) restart(timeout_message);
  if (signal == SIGSEGV || signal == SIGBUS)
    restart("crashed: a bad memory access (segmentation fault)");
  if (signal == SIGFPE) restart("crashed: an integer division by zero");
  restart(signal == SIGILL ? "crashed: an illegal instruction" : "crashed: it aborted");
}

void catch_crashes() {
  static std::array<char, 1 << 16> spare_stack;  // the crash may be an overflow of the usual one
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;  // a blocked signal would stay so after the restart
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM}) {
    sigaction(signal, &action, nullptr);
  }
}

// Numbers in the journal are never negative, so -1 stands for none.
template <class Number>
double or_none(std::optional<Number> number) {
  return number && std::isfinite(static_cast<double>(*number)) ? static_cast<double>(*number) : -1;
}

template <class Number>
void read_optional(std::istream& in, std::optional<Number>& number) {
  double value = -1;
  in >> value;
  if (value >= 0) number = static_cast<Number>(value);
}

Outcome read_outcome(std::istream& in) {
  Outcome outcome;
  int status = 0;
  std::size_t samples = 0;
  in >> status >> std::quoted(outcome.message) >> samples;
  outcome.status = static_cast<harness::Status>(status);
  read_optional(in, outcome.error);
  outcome.samples.resize(samples);
  for (Sample& sample : outcome.samples) {
    in >> sample.time_us >> sample.launches;
    read_optional(in, sample.sm_mhz);
    read_optional(in, sample.throttle_reasons);
  }
  return outcome;
}

}  // namespace

Journal open_journal(char** argv) {
  arguments = argv;
  const char* inherited = std::getenv(kJournalVariable);
  journal_fd = inherited ? std::atoi(inherited) : memfd_create("rungs-journal", 0);
  setenv(kJournalVariable, std::to_string(journal_fd).c_str(), 1);
  watch(nullptr, 0);
  catch_crashes();

  Journal journal{.resumed = inherited != nullptr};
  std::ifstream in(fmt::format("/proc/self/fd/{}", journal_fd));
  for (std::string kind, name; in >> kind >> std::quoted(name);) {
    if (kind == "results") journal.results_path = name;
    if (kind == "finished") journal.finished[name] = read_outcome(in);
    if (kind == "fatal") {
      journal.fatal[name].status = harness::Status::error;
      std::getline(in >> std::ws, journal.fatal[name].message);
    }
  }
  return journal;
}

void record_results_path(const std::string& path) {
  put(journal_fd, (std::ostringstream() << "results " << std::quoted(path) << '\n').str());
}

void record_finished(const std::string& name, const Outcome& outcome) {
  std::ostringstream out;
  out << std::setprecision(17) << "finished " << std::quoted(name) << ' '
      << static_cast<int>(outcome.status) << ' ' << std::quoted(outcome.message) << ' '
      << outcome.samples.size() << ' ' << or_none(outcome.error);
  for (const Sample& sample : outcome.samples) {
    out << ' ' << sample.time_us << ' ' << sample.launches << ' ' << or_none(sample.sm_mhz) << ' '
        << or_none(sample.throttle_reasons);
  }
  put(journal_fd, out.str() + '\n');
}

void watch(const harness::Case* subject, int seconds) {
  alarm(0);
  fatal_record.clear();
  blame = isatty(STDERR_FILENO) != 0 ? "\n" : "";  // a terminal shows an unfinished progress line
  blame += subject ? subject->name() + ": error: " : "rungs_bench: outside any rung, ";
  if (!subject) return;
  // compute-sanitizer hangs if the program restarts.
  if (!harness::under_sanitizer()) {
    fatal_record = (std::ostringstream() << "fatal " << std::quoted(subject->name()) << ' ').str();
  }
  timeout_message =
      fmt::format("timed out after {} s: an endless loop? (--timeout sets the limit)", seconds);
  alarm(seconds);
}

void restart_after(const std::string& message) { restart(message); }

}  // namespace rungs::bench
