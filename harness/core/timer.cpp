#include "rungs/harness/timer.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/stopwatch.hpp"

namespace rungs::harness {
namespace {

constexpr int kMostLaunchesInBurst = 25;

// A sustained repetition lets the power controller settle, then measures without a pause.
constexpr double kSustainedWarmUpSeconds = 1.0;
constexpr double kSustainedSettleSeconds = 0.3;
constexpr double kSustainedSeconds = 0.4;
constexpr double kSustainedBatchSeconds = 0.02;
constexpr int kMostLaunchesInSustainedBatch = 200;

int launches_within(double seconds, double each_us, int most) {
  return static_cast<int>(std::clamp(seconds * 1e6 / std::max(each_us, 1.0), 1.0, 1.0 * most));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

}  // namespace

double median_time_us(const std::vector<Sample>& samples) {
  std::vector<double> times_us(samples.size());
  std::ranges::transform(samples, times_us.begin(), &Sample::time_us);
  return median(std::move(times_us));
}

bool instrumented() {
  const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return under_sanitizer() || (blocking && *blocking == '1') ||
         std::ranges::any_of(
             std::array{"CUDA_INJECTION64_PATH", "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                        "NV_NSIGHT_INJECTION_PORT_BASE", "NSYS_PROFILING_SESSION_ID",
                        "NV_SANITIZER_INJECTION_PORT_BASE"},
             is_set);
}

Timer::Batch Timer::batch_for(double rough_us) const {
  const int launches = launches_within(burst_seconds(), rough_us, kMostLaunchesInBurst);
  // A long launch warms itself up, unless it is to find its operands in the cache.
  return {.launches = launches, .lead_in = launches > 1 || timing_.cache == Cache::warm};
}

double Timer::once_us(const Job& job) {
  std::vector<double> times_us;
  run(job, {}, times_us);
  return times_us.front();
}

double Timer::burst_us(const Job& job, double rough_us) {
  const Stopwatch stopwatch;
  std::vector<double> times_us;
  run(job, batch_for(rough_us), times_us);
  rest(stopwatch.seconds());
  return median(times_us);
}

void Timer::keep_busy(const Job& job, double rough_us, double seconds) {
  const Batch batch{
      launches_within(kSustainedBatchSeconds, rough_us, kMostLaunchesInSustainedBatch)};
  for (const Stopwatch stopwatch; stopwatch.seconds() < seconds;) {
    std::vector<double> discarded;
    run(job, batch, discarded);
  }
}

double Timer::warm_up(const Job& job) {
  const Stopwatch stopwatch;
  const double rough_us = once_us(job);
  keep_busy(job, rough_us,
            std::max(timing_.warm_up_seconds, timing_.sustained ? kSustainedWarmUpSeconds : 0));
  if (!timing_.sustained) rest(stopwatch.seconds());
  return rough_us;
}

Sample Timer::repetition(const Job& job, double rough_us) {
  Batch batch = batch_for(rough_us);
  double seconds = timing_.min_seconds;
  if (timing_.sustained) {
    keep_busy(job, rough_us, kSustainedSettleSeconds);
    batch = {launches_within(kSustainedBatchSeconds, rough_us, kMostLaunchesInSustainedBatch)};
    seconds = std::max(seconds, kSustainedSeconds);
  }
  batch.measured = true;

  Sample sample;
  std::vector<double> watts;
  std::vector<double> times_us;
  const Stopwatch stopwatch;
  do {
    if (timing_.launches > 0) {
      batch.launches = std::min<Index>(batch.launches, timing_.launches - std::ssize(times_us));
    }
    const Reading reading = run(job, batch, times_us);
    if (reading.watts) watts.push_back(*reading.watts);
    sample.sm_mhz = reading.sm_mhz;
    if (reading.throttle_reasons) {
      sample.throttle_reasons = sample.throttle_reasons.value_or(0) | *reading.throttle_reasons;
    }
    batch.lead_in = false;
  } while (timing_.launches > 0 ? std::ssize(times_us) < timing_.launches
                                : stopwatch.seconds() < seconds);
  if (!timing_.sustained) rest(stopwatch.seconds());

  sample.launches = std::ssize(times_us);
  sample.time_us = median(std::move(times_us));
  // The power reading is renewed ten times a second, too seldom to say anything of a burst.
  if (timing_.sustained && !watts.empty()) sample.energy_j = median(watts) * sample.time_us / 1e6;
  return sample;
}

}  // namespace rungs::harness
