// Overlapped round trip: chunks flow through three streams, so both directions of the bus work.
//
// Before: nothing came down until everything had gone up.
// Change: a stream for each stage, and events that hand a chunk from one stream to the next.
//         A host callback reports the end, so no CPU thread has to wait for it.
// Watch:  uploads and downloads lie side by side on the timeline.
#include <algorithm>
#include <map>

#include "streams/stages.cuh"

namespace rungs::streams::f32 {
namespace {

constexpr int kChunks = 32;
constexpr Index kChunkGrain = 1 << 16;  // floats; a smaller copy is mostly overhead

// The caller's stream does the downloads; these do the other two stages.
class Pipeline {
 public:
  Pipeline() {
    cudaStreamCreateWithFlags(&uploads_, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&kernels_, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event_, cudaEventDisableTiming);
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() {
    cudaEventDestroy(event_);
    cudaStreamDestroy(kernels_);
    cudaStreamDestroy(uploads_);
  }

  void queue(const Args& args, Stream downloads) {
    const Index chunk_count = round_up(ceil_div(args.count, kChunks), kChunkGrain);
    hand_over(downloads, uploads_);  // the caller's earlier work comes first
    for (Index first = 0; first < args.count; first += chunk_count) {
      const Chunk chunk{first, std::min(chunk_count, args.count - first)};
      upload(args, chunk, uploads_);
      hand_over(uploads_, kernels_);
      compute(args, chunk, kernels_);
      hand_over(kernels_, downloads);
      download(args, chunk, downloads);
    }
    report_done(args, downloads);
  }

 private:
  // A wait refers to the event as last recorded, so one event serves every hand-over.
  void hand_over(Stream from, Stream to) {
    cudaEventRecord(event_, from);
    cudaStreamWaitEvent(to, event_);
  }

  Stream uploads_ = nullptr;
  Stream kernels_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

void launch(const Args& args, Stream stream) {
  thread_local std::map<int, Pipeline> pipelines;  // made at a thread's first launch on a card
  int device = 0;
  cudaGetDevice(&device);
  pipelines[device].queue(args, stream);
}

}  // namespace

extern const Rung overlapped_rung{
    .launch = launch, .declines = declines_pageable, .workspace_bytes = device_array_bytes};

}  // namespace rungs::streams::f32
