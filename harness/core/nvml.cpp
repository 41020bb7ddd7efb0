#include "rungs/harness/nvml.hpp"

#include <dlfcn.h>

#include <array>

#include "rungs/harness/gpu.hpp"

namespace rungs::harness {
namespace {

// Declared by use, because some toolkits lack nvml.h.
template <class... Values>
bool call(const char* function, Values... values) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* address = library ? dlsym(library, function) : nullptr;
  return address && reinterpret_cast<int (*)(Values...)>(address)(values...) == 0;
}

// nvmlFieldValue_t, asking for the present power. nvmlDeviceGetPowerUsage would average over the
// last second, which may be another rung's.
struct PowerField {
  unsigned id = 186;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  int status = 0;
  alignas(8) unsigned milliwatts = 0;
};

void* open_device() {
  void* handle = nullptr;
  const bool found = gpu::card() && call("nvmlInit_v2") &&
                     call("nvmlDeviceGetHandleByPciBusId_v2", gpu::card()->bus_id.c_str(), &handle);
  return found ? handle : nullptr;
}

void* device() {
  static void* const handle = open_device();
  return handle;
}

}  // namespace

Reading nvml::read() {
  constexpr int kSmClock = 1;
  Reading reading;
  if (!device()) return reading;
  if (unsigned mhz = 0; call("nvmlDeviceGetClockInfo", device(), kSmClock, &mhz)) {
    reading.sm_mhz = static_cast<int>(mhz);
  }
  if (std::uint64_t bits = 0; call("nvmlDeviceGetCurrentClocksThrottleReasons", device(), &bits)) {
    reading.throttle_reasons = bits;
  }
  if (PowerField power;
      call("nvmlDeviceGetFieldValues", device(), 1, &power) && power.status == 0) {
    reading.watts = power.milliwatts / 1e3;
  }
  return reading;
}

std::string nvml::driver_version() {
  std::array<char, 96> version{};
  if (device()) call("nvmlSystemGetDriverVersion", version.data(), unsigned{version.size()});
  return version.data();
}

std::string describe_throttling(std::uint64_t bits) {
  constexpr std::array<std::pair<std::uint64_t, const char*>, 5> kReasons{
      {{0x04, "power_cap"},
       {0x08, "hardware_slowdown"},
       {0x20, "software_thermal"},
       {0x40, "hardware_thermal"},
       {0x80, "power_brake"}}};
  std::string text;
  for (const auto& [bit, name] : kReasons) {
    if (bits & bit) text.append(text.empty() ? "" : "+").append(name);
  }
  return text;
}

}  // namespace rungs::harness
