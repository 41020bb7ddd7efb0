#include "machines/mock_runtime.hpp"

#include <cuda.h>
#include <cuda_runtime.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "machines/compiled_kernels.hpp"

namespace rungs::mock {
namespace {

constexpr int kSharedBytesWithoutOptIn = 48 * 1024;
constexpr int kPortableCluster = 8;

struct Attributes {
  int dynamic_shared_bytes = -1;  // not set
  bool large_clusters = false;
};

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
};

int device = 0;
cudaError_t last_error = cudaSuccess;
Record record;
std::map<std::pair<const void*, int>, Attributes> attributes;
std::map<const void*, Allocation> allocations;

// Kernels register before this file's globals are constructed.
std::map<const void*, std::string>& kernel_names() {
  static std::map<const void*, std::string> names;
  return names;
}

const Card& card() { return kCards.at(device); }
const CompiledKernel& compiled(const void* kernel) {
  return compiled_kernels().at(kernel_names().at(kernel));
}

cudaError_t refuse(cudaError_t error, const void* kernel, const std::string& why) {
  record.refusals.push_back(why + ", in " + kernel_names().at(kernel));
  return last_error = error;
}

cudaError_t load(const void* kernel) {
  record.kernels.insert(kernel);
  cudaError_t error = cudaErrorNoKernelImageForDevice;
  for (const Image& image : compiled(kernel).images) {
    if (!image.runs_on(card().sm)) continue;
    if (!image.is_ptx || !driver_is_old) return cudaSuccess;
    error = cudaErrorUnsupportedPtxVersion;
  }
  return refuse(error, kernel, fmt::format("no code for sm_{}", card().sm));
}

int most_dynamic_shared_bytes(const void* kernel) {
  const int allowed = attributes[{kernel, device}].dynamic_shared_bytes;
  return allowed >= 0 ? allowed : kSharedBytesWithoutOptIn - compiled(kernel).static_shared_bytes;
}

int most_cluster_blocks(const void* kernel) {
  const bool large = attributes[{kernel, device}].large_clusters;
  return large ? card().cluster_blocks : std::min(card().cluster_blocks, kPortableCluster);
}

bool within(dim3 size, dim3 most) {
  return std::min({size.x, size.y, size.z}) >= 1 && size.x <= most.x && size.y <= most.y &&
         size.z <= most.z;
}

std::string text(dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel) {
  if (const cudaError_t error = load(kernel)) return error;
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  if (!within(grid, {0x7FFFFFFF, 65535, 65535})) {
    return refuse(cudaErrorInvalidConfiguration, kernel, "a grid of " + text(grid));
  }
  if (!within(block, {1024, 1024, 64}) ||
      std::cmp_greater(block.x * block.y * block.z, compiled(kernel).most_threads)) {
    return refuse(cudaErrorInvalidConfiguration, kernel, "a block of " + text(block));
  }
  if (std::cmp_greater(config.dynamicSmemBytes, most_dynamic_shared_bytes(kernel))) {
    return refuse(cudaErrorInvalidValue, kernel,
                  fmt::format("{} bytes of shared memory", config.dynamicSmemBytes));
  }
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const cudaLaunchAttribute& attribute = config.attrs[i];
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization && card().sm < 90) {
      return refuse(cudaErrorNotSupported, kernel, "an overlap with the kernel before");
    }
    if (attribute.id != cudaLaunchAttributeClusterDimension) continue;
    const auto [x, y, z] = attribute.val.clusterDim;
    if (std::cmp_greater(x * y * z, most_cluster_blocks(kernel)) || grid.x % x || grid.y % y ||
        grid.z % z) {
      return refuse(cudaErrorInvalidClusterSize, kernel,
                    "a cluster of " + text({x, y, z}) + " in a grid of " + text(grid));
    }
  }
  ++record.launches;
  return cudaSuccess;
}

CUresult encode_tensor_map(CUtensorMap* /*map*/, CUtensorMapDataType /*type*/, cuuint32_t rank,
                           void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                           const cuuint32_t* box, const cuuint32_t* /*steps*/,
                           CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle /*swizzle*/,
                           CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill /*fill*/) {
  bool valid = card().sm >= 90 && rank <= 5 && reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
  for (cuuint32_t i = 0; i < rank; ++i) {
    valid &= sizes[i] >= 1 && sizes[i] <= 1ULL << 32 && box[i] >= 1 && box[i] <= 256;
    if (i > 0) valid &= strides[i - 1] % 16 == 0 && strides[i - 1] < 1ULL << 40;
  }
  if (!valid) record.refusals.emplace_back("a tensor map that cannot be encoded");
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

cudaError_t find_in_driver(const char* name, void** function,
                           cudaDriverEntryPointQueryResult* result) {
  if (std::strcmp(name, "cuTensorMapEncodeTiled") != 0) return last_error = cudaErrorInvalidValue;
  *function = reinterpret_cast<void*>(encode_tensor_map);
  if (result) *result = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

// Addresses with no memory behind them: a host that reads one crashes, as with a real card.
cudaError_t allocate(void** pointer, std::size_t bytes, cudaMemoryType type) {
  *pointer = mmap(nullptr, bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*pointer == MAP_FAILED) return last_error = cudaErrorMemoryAllocation;
  allocations[*pointer] = {bytes + 1, type};
  return cudaSuccess;
}

cudaError_t release(void* pointer) {
  if (const auto node = allocations.extract(pointer)) munmap(pointer, node.mapped().bytes);
  return cudaSuccess;
}

}  // namespace

Record take_record() {
  last_error = cudaSuccess;
  return std::exchange(record, {});
}

extern "C" {

void __cudaRegisterFunction(void** /*module*/, const char* kernel, char* /*device_function*/,
                            const char* name, int /*threads*/, uint3* /*thread*/, uint3* /*block*/,
                            dim3* /*block_size*/, dim3* /*grid_size*/, int* /*warp_size*/) {
  kernel_names()[kernel] = name;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kCards.size();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int chosen) {
  device = chosen;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* current) {
  *current = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int of) {
  const Card& card = kCards.at(of);
  *properties = {};
  fmt::format_to(properties->name, "{}", card.name);
  properties->major = card.sm / 10;
  properties->minor = card.sm % 10;
  properties->multiProcessorCount = card.multiprocessors;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int of) {
  const Card& card = kCards.at(of);
  const std::map<cudaDeviceAttr, int> known = {
      {cudaDevAttrComputeCapabilityMajor, card.sm / 10},
      {cudaDevAttrComputeCapabilityMinor, card.sm % 10},
      {cudaDevAttrMultiProcessorCount, card.multiprocessors},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, card.fp32_per_fp64},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.shared_bytes_per_block}};
  if (!value || !known.contains(attribute)) return last_error = cudaErrorInvalidValue;
  *value = known.at(attribute);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = static_cast<std::size_t>(card().gigabytes * 1e9);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  return allocate(pointer, bytes, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  return allocate(pointer, bytes, cudaMemoryTypeHost);
}
cudaError_t cudaFree(void* pointer) { return release(pointer); }
cudaError_t cudaFreeHost(void* pointer) { return release(pointer); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
  *found = {};
  auto around = allocations.upper_bound(pointer);
  if (around == allocations.begin()) return cudaSuccess;
  const auto& [start, allocation] = *--around;
  if (pointer < static_cast<const char*>(start) + allocation.bytes) found->type = allocation.type;
  found->device = device;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* found, const void* kernel) {
  if (const cudaError_t error = load(kernel)) return error;
  *found = {};
  found->sharedSizeBytes = compiled(kernel).static_shared_bytes;
  found->maxThreadsPerBlock = compiled(kernel).most_threads;
  found->maxDynamicSharedSizeBytes = most_dynamic_shared_bytes(kernel);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (const cudaError_t error = load(kernel)) return error;
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    const int bytes = value + compiled(kernel).static_shared_bytes;
    if (bytes > card().shared_bytes_per_block) {
      return refuse(cudaErrorInvalidValue, kernel, fmt::format("{} bytes of shared memory", bytes));
    }
    attributes[{kernel, device}].dynamic_shared_bytes = value;
  } else if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    attributes[{kernel, device}].large_clusters = value != 0;
  }
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel,
                                                 const cudaLaunchConfig_t* /*config*/) {
  if (const cudaError_t error = load(kernel)) return error;
  *blocks = most_cluster_blocks(kernel);
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** /*values*/) {
  return launch(*config, kernel);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* result) {
  return find_in_driver(name, function, result);
}
#endif
#if CUDART_VERSION < 13000
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* result) {
  return find_in_driver(name, function, result);
}
#endif

}  // extern "C"
}  // namespace rungs::mock
