// Graph round trip: the overlapped pipeline is recorded once, and replayed with a single call.
//
// Before: every launch made several runtime calls for each chunk.
// Change: stream capture turns those calls into a graph, with the events as its edges.
// Watch:  the CPU's part shrinks to one call. That shows on small arrays; the bus bounds large
// ones.
#include <memory>

#include "streams/stages.cuh"

namespace rungs::streams::f32 {
namespace {

class Recording {
 public:
  explicit Recording(const Args& args) : args_(args) {
    Stream recorder = nullptr;  // the caller's may be the default stream, which cannot be captured
    cudaGraph_t graph = nullptr;
    cudaStreamCreateWithFlags(&recorder, cudaStreamNonBlocking);
    cudaStreamBeginCapture(recorder, cudaStreamCaptureModeThreadLocal);
    overlapped_rung.launch(args, recorder);
    cudaStreamEndCapture(recorder, &graph);
    cudaGraphInstantiate(&executable_, graph);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(recorder);
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { cudaGraphExecDestroy(executable_); }

  bool is_of(const Args& args) const { return args == args_; }
  void replay(Stream stream) const { cudaGraphLaunch(executable_, stream); }

 private:
  Args args_;  // a graph holds the addresses and sizes that it was recorded with
  cudaGraphExec_t executable_ = nullptr;
};

void launch(const Args& args, Stream stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &capture);
  if (capture != cudaStreamCaptureStatusNone) {
    return overlapped_rung.launch(args, stream);  // into the graph that the caller is recording
  }
  thread_local std::unique_ptr<Recording> latest;
  if (!latest || !latest->is_of(args)) latest = std::make_unique<Recording>(args);
  latest->replay(stream);
}

}  // namespace

extern const Rung graph_rung{
    .launch = launch, .declines = declines_pageable, .workspace_bytes = device_array_bytes};

}  // namespace rungs::streams::f32
