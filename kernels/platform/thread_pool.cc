#include "kernels/platform/thread_pool.h"

#include <pthread.h>

#include <system_error>
#include <tuple>

#include "kernels/platform/workers.h"

namespace edgeinfer {
namespace {

// Written only in a new child, which has one thread.
uint32_t forks = 0;

}  // namespace

ThreadPool::ThreadPool(int threads) : size_(threads) {
  if (threads <= 1) return;
  static const int failure = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  Require(failure == 0, "out of memory for a thread pool");
  Start();
}

ThreadPool::~ThreadPool() { AbandonWorkersAfterFork(); }

void ThreadPool::Start() {
  try {
    workers_ = std::make_unique<Workers>(static_cast<size_t>(size_));
  } catch (const std::system_error&) {
    Fail("cannot start {} threads; try fewer with --threads", size_);
  }
  forks_at_start_ = forks;
}

// A child of fork() has none of the workers, and destroying them would wait for them to end.
void ThreadPool::AbandonWorkersAfterFork() {
  if (forks_at_start_ != forks) std::ignore = workers_.release();
}

void ThreadPool::Distribute(size_t count, size_t pieces_per_thread, Task task, const void* context) {
  AbandonWorkersAfterFork();
  if (!workers_) Start();
  workers_->Run({task, context, count, std::min(count, pieces_per_thread * static_cast<size_t>(size_))});
}

void ThreadPool::Rest() {
  if (workers_) workers_->StopSpinning();
}

}  // namespace edgeinfer
