#include "kernels/platform/thread_pool.h"

#include <pthread.h>
#include <pthreadpool.h>

#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace edgeinfer {
namespace {

constexpr int64_t kLeastSharedWork = 200'000;
constexpr size_t kTilesPerThread = 4;

// Written only in a new child, which has one thread.
uint32_t forks = 0;

// pthreadpool does not notice when the system refuses a thread, and waits for it for ever.
bool CanStartThreads(int count) {
  std::mutex gate;
  std::vector<std::jthread> threads;
  const std::lock_guard closed(gate);
  try {
    for (int i = 0; i < count; ++i) threads.emplace_back([&] { const std::lock_guard passing(gate); });
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : size_(threads) {
  if (threads <= 1) return;
  static const int failure = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  Require(failure == 0, "out of memory for a thread pool");
  Start();
  Rest();
}

// A child of fork() has none of the workers, and destroying their pool would wait for them. So it is abandoned.
ThreadPool::~ThreadPool() {
  if (forks_at_start_ == forks) pthreadpool_destroy(pool_);
}

void ThreadPool::Start() {
  pthreadpool* pool = CanStartThreads(size_ - 1) ? pthreadpool_create(static_cast<size_t>(size_)) : nullptr;
  Require(pool != nullptr, "cannot start {} threads; try fewer with --threads", size_);
  pool_ = pool;
  forks_at_start_ = forks;
  awake_ = true;
}

pthreadpool* ThreadPool::For(int64_t work) {
  if (pool_ == nullptr || work < kLeastSharedWork) return nullptr;
  if (forks_at_start_ != forks) Start();
  awake_ = true;
  return pool_;
}

void ThreadPool::Dispatch(pthreadpool* pool, int64_t count, const void* context,
                          void (*task)(void*, size_t, size_t)) const {
  const auto range = static_cast<size_t>(count);
  const size_t tile = CeilDiv(range, kTilesPerThread * static_cast<size_t>(size_));
  pthreadpool_parallelize_1d_tile_1d(pool, task, const_cast<void*>(context), range, tile, /*flags=*/0);
}

void ThreadPool::Rest() {
  if (!awake_) return;
  // The flag belongs to a job, so an empty one carries it.
  pthreadpool_parallelize_1d(
      pool_, [](void* /*context*/, size_t /*index*/) {}, nullptr, static_cast<size_t>(size_),
      PTHREADPOOL_FLAG_YIELD_WORKERS);
  awake_ = false;
}

}  // namespace edgeinfer
