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
    Args without_callback = args;
    without_callback.on_done = nullptr;
    cudaStreamCreateWithFlags(&recorder_, cudaStreamNonBlocking);
    cudaStreamBeginCapture(recorder_, cudaStreamCaptureModeThreadLocal);
    overlapped_rung.launch(without_callback, recorder_);
    cudaStreamEndCapture(recorder_, &graph_);
    cudaGraphInstantiate(&executable_, graph_);
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
    cudaStreamDestroy(recorder_);
  }

  bool is_of(const Args& args) const { return args == args_; }

  void replay(Stream stream) const {
    cudaGraphLaunch(executable_, stream);
    report_done(args_, stream);
  }

 private:
  Args args_;                  // a graph holds the addresses and sizes that it was recorded with
  Stream recorder_ = nullptr;  // the caller's may be the default stream, which cannot be captured
  cudaGraph_t graph_ = nullptr;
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
