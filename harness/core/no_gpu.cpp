// Takes the place of the CUDA files in a build without nvcc. With no card, no GPU case ever runs.
#if !RUNGS_HAS_CUDA
#include <stdexcept>

#include "rungs/harness/gpu.hpp"
#include "rungs/harness/timer.hpp"

namespace rungs::harness {
namespace {

[[noreturn]] void refuse() { throw std::logic_error("GPU work in a build without CUDA"); }

}  // namespace

std::string gpu::open(int /*device*/) { return "this program was built without nvcc"; }
const gpu::Card* gpu::card() { return nullptr; }
Stream gpu::stream() { return nullptr; }
void gpu::finish() { refuse(); }
double gpu::free_bytes() { refuse(); }
void* gpu::allocate(Memory /*memory*/, Index /*bytes*/) { refuse(); }
void gpu::release(Memory /*memory*/, void* /*pointer*/) noexcept { std::terminate(); }
void gpu::set(void* /*pointer*/, unsigned char /*byte*/, Index /*bytes*/) { refuse(); }
void gpu::copy(void* /*to*/, const void* /*from*/, Index /*bytes*/, Stream /*stream*/) { refuse(); }
std::function<void()> gpu::capture(const std::function<void()>& /*launch*/) { refuse(); }
std::unique_ptr<Timer> make_gpu_timer(const Timing& /*timing*/, Clock /*clock*/) { refuse(); }

}  // namespace rungs::harness
#endif
