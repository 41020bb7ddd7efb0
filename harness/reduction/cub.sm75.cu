// The baseline of reduction.
#include <cub/device/device_reduce.cuh>

#include "core/cub.hpp"
#include "rungs/reduction.hpp"

namespace rungs::harness {

void bind_to_cub_sum(Contender& contender) {
  contender.library = cub_version;
  contender.bind = [](Problem& problem) {
    const auto args = args_of<reduction::f32::Args>(problem);
    return cub_launcher([args](void* workspace, std::size_t& bytes, Stream stream) {
      return cub::DeviceReduce::Sum(workspace, bytes, args.input, args.sum, args.count, stream);
    });
  };
}

}  // namespace rungs::harness
