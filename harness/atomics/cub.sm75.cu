// The baseline of atomics.
#include <cub/device/device_histogram.cuh>

#include "core/cub.hpp"
#include "rungs/atomics.hpp"

namespace rungs::harness {

void bind_to_cub_histogram(Contender& contender) {
  contender.library = cub_version;
  contender.bind = [](Problem& problem) {
    const auto args = args_of<atomics::u32::Args>(problem);
    return cub_launcher([args](void* workspace, std::size_t& bytes, Stream stream) {
      const int edges = static_cast<int>(args.bins) + 1;
      return cub::DeviceHistogram::HistogramEven(workspace, bytes, args.keys, args.counts, edges,
                                                 0U, args.bins, static_cast<int>(args.count),
                                                 stream);
    });
  };
}

}  // namespace rungs::harness
