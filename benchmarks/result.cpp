#include "result.hpp"

#include <fmt/core.h>

#include <fstream>

#include "rungs/harness/gpu.hpp"
#include "rungs/threads.hpp"

namespace rungs::bench {
namespace {

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "CPU";
}

}  // namespace

Conditions conditions_of(const Options& options) {
  const harness::Settings& settings = options.settings;
  const char* load = settings.timing.sustained ? "sustained" : "burst";
  return {settings.timing.cache == harness::Cache::cold ? "cold" : "warm",
          options.profile || harness::instrumented() ? "profiled" : load,
          std::string(harness::kInputNames.at(static_cast<std::size_t>(settings.inputs)))};
}

std::string device_name(Processor processor) {
  static const std::string cpu = fmt::format("{} ({} threads)", cpu_model(), cpu_threads());
  if (processor == Processor::cpu) return cpu;
  return harness::gpu::card() ? harness::gpu::card()->name : "";
}

}  // namespace rungs::bench
