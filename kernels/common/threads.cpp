#include "rungs/threads.hpp"

#include <sched.h>

#include <barrier>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace rungs {
namespace {

class Pool {
 public:
  explicit Pool(int threads) : start_(threads), finish_(threads) {
    for (int thread = 1; thread < threads; ++thread) {
      std::thread([this, thread] {
        while (true) work(thread);
      }).detach();
    }
  }

  void run(const std::function<void(int)>& task) {
    const std::lock_guard one_caller(mutex_);
    task_ = &task;
    work(0);
  }

 private:
  void work(int thread) {
    start_.arrive_and_wait();
    (*task_)(thread);
    finish_.arrive_and_wait();
  }

  std::mutex mutex_;
  std::barrier<> start_;
  std::barrier<> finish_;
  const std::function<void(int)>* task_ = nullptr;
};

int count_threads() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const char* setting = std::getenv("RUNGS_THREADS");
  const int asked = setting ? std::atoi(setting) : 0;
  return asked > 0 && asked < cores ? asked : cores;
}

}  // namespace

int cpu_threads() {
  static const int threads = count_threads();
  return threads;
}

void on_every_thread(const std::function<void(int)>& task) {
  static Pool& pool = *new Pool(cpu_threads());  // never destroyed: its threads wait until exit
  pool.run(task);
}

}  // namespace rungs
