// The pool of CPU threads that threaded rungs and references share.
#pragma once

#include <functional>

namespace rungs {

// The cores this process may use, or RUNGS_THREADS if that is a smaller positive number.
int cpu_threads();

// Calls task(0) ... task(cpu_threads() - 1) at once, each on its own thread, and waits for them.
// A task must not throw, or call this again.
void on_every_thread(const std::function<void(int thread)>& task);

}  // namespace rungs
