#include "rungs/harness/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/range.hpp"
#include "rungs/harness/errors.hpp"
#include "rungs/harness/fixture.hpp"
#include "rungs/harness/gpu.hpp"

namespace rungs::harness {
namespace {

// After one launch each, a vendor's candidates this close to the best get a full burst.
constexpr double kCandidateMargin = 1.3;

struct Trial {
  const Case* subject = nullptr;
  Fixture* fixture = nullptr;
  Launcher launcher;
  std::deque<Launcher> runners_up;  // a vendor's other candidates, the fastest first
  double rough_us = 0;
  Outcome outcome;

  void take_next_candidate() {
    launcher = std::move(runners_up.at(0));
    runners_up.pop_front();
  }
  bool alive() const { return outcome.status == Status::ok; }
  void end(Status status, std::string message) {
    outcome.status = status;
    outcome.message = std::move(message);
    outcome.samples.clear();
  }
  void accept(const Verdict& verdict, std::string_view when) {
    if (verdict.fault.empty()) return;
    if (verdict.error) outcome.error = verdict.error;
    end(subject->contender.expected_wrong ? Status::expected_wrong : Status::wrong,
        fmt::format("{}: {}", when, verdict.fault));
  }
};

class Run {
 public:
  Run(std::span<const Case> cases, const Settings& settings) : settings_(settings) {
    for (const Case& subject : cases) trials_.emplace_back().subject = &subject;
  }

  std::vector<Outcome> outcomes() {
    set_up();
    check_first();
    // A sanitizer is slow, and sees a rung's accesses in a single launch.
    if (timer_ || !under_sanitizer()) {
      check_timed_inputs();
      if (timer_) time();
      check_fresh_inputs();
    }
    std::vector<Outcome> outcomes;
    for (Trial& trial : trials_) {
      if (trial.alive()) flag_if_faster_than_memory(trial);
      outcomes.push_back(std::move(trial.outcome));
    }
    return outcomes;
  }

 private:
  Draw draw(int number, bool exact = false) const {
    return {random_bits(settings_.seed, number), settings_.inputs, exact};
  }

  void announce(const Case* subject, std::string_view phase) const {
    if (settings_.on_step) settings_.on_step(subject, phase);
  }

  // Runs a step of one case. Whatever goes wrong in it ends that case alone.
  template <class Step>
  void attempt(Trial& trial, const std::string& phase, const Step& step) {
    if (!trial.alive()) return;
    announce(trial.subject, phase);
    const Range name(trial.subject->name());
    const Range range(phase);
    try {
      step(trial);
    } catch (const GpuLost&) {
      throw;
    } catch (const Declined& declined) {
      trial.end(Status::skipped, declined.reason);
    } catch (const std::bad_alloc&) {
      trial.end(Status::skipped, "its workspace does not fit in memory");
    } catch (const std::exception& failure) {
      trial.end(Status::error, failure.what());
    }
  }

  template <class Step>
  void for_each_case(const std::string& phase, const Step& step) {
    for (Trial& trial : trials_) attempt(trial, phase, step);
  }

  // Gives new inputs and a reference to every fixture that a living case still uses.
  void load(int number, bool exact_if_possible = false) {
    announce(nullptr, "reference");
    const Range range("reference");
    for (auto& [key, fixture] : fixtures_) {
      const auto uses = [used = &fixture](const Trial& t) {
        return t.alive() && t.fixture == used;
      };
      if (std::ranges::none_of(trials_, uses)) continue;
      fixture.load(draw(number, exact_if_possible && fixture.problem().has_exact_pass()));
    }
  }

  void set_up() {
    announce(nullptr, "set-up");
    for (Trial& trial : trials_) {
      const Case& subject = *trial.subject;
      std::string skip = subject.skip.empty() ? why_unavailable(subject.contender) : subject.skip;
      auto problem = subject.make_problem();
      if (skip.empty()) skip = problem->declines(settings_.inputs);
      if (!skip.empty()) {
        trial.end(Status::skipped, skip);
        continue;
      }
      trial.fixture =
          &fixtures_.try_emplace(subject.problem_key(), std::move(problem)).first->second;
      if (settings_.repetitions > 0 && !timer_) {
        timer_ = subject.processor() == Processor::gpu
                     ? make_gpu_timer(settings_.timing, subject.ladder->clock)
                     : make_cpu_timer(settings_.timing);
      }
    }
    for_each_case("set-up", [&](Trial& trial) {
      trial.runners_up =
          rank(*trial.fixture, trial.subject->contender.bind(trial.fixture->problem()));
      trial.take_next_candidate();
    });
  }

  std::deque<Launcher> rank(Fixture& fixture, const std::vector<Launcher>& candidates) {
    if (candidates.size() == 1 || !timer_) return {candidates.begin(), candidates.end()};
    fixture.draw(draw(1));
    std::multimap<double, const Launcher*> rough;
    for (const Launcher& candidate : candidates) {
      try {
        const Job job = fixture.prepare(candidate);
        job.launch();  // loads its kernels
        rough.emplace(timer_->once_us(job), &candidate);
      } catch (const GpuLost&) {
        throw;
      } catch (const std::exception&) {
        if (rough.empty() && &candidate == &candidates.back()) throw;  // none of them runs
      }
    }
    std::multimap<double, const Launcher*> fine;
    std::deque<Launcher> ranked;
    for (const auto& [rough_us, candidate] : rough) {
      if (rough_us > kCandidateMargin * rough.begin()->first) {
        ranked.push_back(*candidate);
      } else {
        fine.emplace(timer_->burst_us(fixture.prepare(*candidate), rough_us), candidate);
      }
    }
    for (auto best = fine.rbegin(); best != fine.rend(); ++best) ranked.push_front(*best->second);
    return ranked;
  }

  void check_first() {
    load(0, true);
    for_each_case("check", [](Trial& trial) {
      Fixture& fixture = *trial.fixture;
      const bool exact = fixture.problem().has_exact_pass();
      Verdict verdict = fixture.check(trial.launcher);
      if (exact && !trial.subject->contender.exact_on_integers) return;
      // A vendor's fastest candidate can be wrong, and the shape must not lose its baseline to
      // that.
      while (!verdict.fault.empty() && !trial.runners_up.empty()) {
        trial.outcome.message = fmt::format("passed over a wrong candidate: {}", verdict.fault);
        trial.take_next_candidate();
        verdict = fixture.check(trial.launcher);
      }
      trial.accept(verdict, exact ? "on small integers" : "on random inputs");
    });
  }

  void check_timed_inputs() {
    load(1);
    for_each_case("check", [](Trial& trial) {
      const Case& subject = *trial.subject;
      const bool by_events =
          subject.processor() == Processor::gpu && subject.ladder->clock == Clock::stream;
      const Verdict verdict = by_events ? trial.fixture->check_on_stream(trial.launcher)
                                        : trial.fixture->check(trial.launcher);
      trial.outcome.error = verdict.error;
      trial.accept(verdict, "on random inputs");
      if (trial.alive() && subject.contender.expected_wrong) {
        trial.end(Status::expected_wrong, "right this time, by luck; it is never timed");
      }
    });
  }

  void time() {
    for_each_case("warm-up", [&](Trial& trial) {
      trial.rough_us = timer_->warm_up(trial.fixture->prepare(trial.launcher));
      trial.accept(trial.fixture->inspect(false), "while warming up");
    });
    // Each round starts one case later, so that none always follows the same pause.
    for (int round = 0; round < settings_.repetitions; ++round) {
      for (std::size_t turn = 0; turn < trials_.size(); ++turn) {
        attempt(trials_[(round + turn) % trials_.size()], "repetition", [&](Trial& trial) {
          Fixture& fixture = *trial.fixture;
          const Job job = fixture.prepare(trial.launcher);
          trial.outcome.samples.push_back(timer_->repetition(job, trial.rough_us));
          const bool last = round + 1 == settings_.repetitions;
          trial.accept(fixture.inspect(last && !fixture.problem().reads_output()), "while timed");
        });
      }
    }
  }

  void check_fresh_inputs() {
    load(2);
    for_each_case("check", [&](Trial& trial) {
      trial.accept(trial.fixture->check(trial.launcher),
                   timer_ ? "after timing, on fresh inputs" : "on fresh inputs");
    });
  }

  void flag_if_faster_than_memory(Trial& trial) const {
    if (trial.subject->processor() != Processor::gpu || settings_.timing.cache != Cache::cold)
      return;
    const Problem& problem = trial.fixture->problem();
    const gpu::Card& card = *gpu::card();
    // Output may still sit in the L2 when the clock stops.
    const double must_move =
        problem.cost().bytes - std::min<double>(card.l2_bytes, problem.output().bytes());
    const std::string suspicion =
        faster_than_bus(must_move, card.bus_bytes_per_second, trial.outcome.samples);
    if (!suspicion.empty()) trial.outcome.message = suspicion;
  }

  const Settings& settings_;
  std::map<std::string, Fixture> fixtures_;
  std::vector<Trial> trials_;
  std::unique_ptr<Timer> timer_;
};

}  // namespace

std::string faster_than_bus(double bytes, double bus_bytes_per_second,
                            const std::vector<Sample>& samples) {
  if (samples.empty() || bus_bytes_per_second <= 0) return "";
  const double rate = bytes / median_time_us(samples) * 1e6;
  if (rate <= bus_bytes_per_second) return "";
  return fmt::format("suspect: {:.0f} GB/s from a cold cache is more than the bus's {:.0f} GB/s",
                     rate / 1e9, bus_bytes_per_second / 1e9);
}

std::vector<Outcome> run_cases(std::span<const Case> cases, const Settings& settings) {
  try {
    return Run(cases, settings).outcomes();
  } catch (const std::bad_alloc&) {
    throw BadInput(fmt::format("shape {} does not fit in the free memory", cases.front().shape));
  }
}

}  // namespace rungs::harness
