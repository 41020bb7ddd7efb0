#include "core/range.hpp"

#if RUNGS_HAS_CUDA
#include <nvtx3/nvToolsExt.h>

#include <map>

namespace rungs::harness {
namespace {

nvtxDomainHandle_t domain() {
  static nvtxDomainHandle_t handle = nvtxDomainCreateA("rungs");
  return handle;
}

// nsys starts a capture only on a registered string.
nvtxStringHandle_t registered(const std::string& name) {
  static std::map<std::string, nvtxStringHandle_t> handles;
  const auto [entry, is_new] = handles.try_emplace(name);
  if (is_new) entry->second = nvtxDomainRegisterStringA(domain(), name.c_str());
  return entry->second;
}

}  // namespace

Range::Range(const std::string& name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = registered(name);
  nvtxDomainRangePushEx(domain(), &event);
}

Range::~Range() { nvtxDomainRangePop(domain()); }

}  // namespace rungs::harness
#else
// NVTX's headers come with the CUDA toolkit.
rungs::harness::Range::Range(const std::string& /*name*/) {}
rungs::harness::Range::~Range() = default;
#endif
