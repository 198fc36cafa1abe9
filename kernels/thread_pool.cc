#include "kernels/thread_pool.h"

#include <pthreadpool.h>

namespace edgeinfer {
namespace {

constexpr int64_t kLeastSharedWork = 200'000;
constexpr size_t kTilesPerThread = 4;

}  // namespace

ThreadPool::ThreadPool(int threads) : size_(threads) {
  if (threads <= 1) return;
  pool_ = pthreadpool_create(static_cast<size_t>(threads));
  Require(pool_ != nullptr, "cannot start {} threads; try fewer with --threads", threads);
  awake_ = true;
  Rest();
}

ThreadPool::~ThreadPool() { pthreadpool_destroy(pool_); }

pthreadpool* ThreadPool::For(int64_t work) {
  if (pool_ == nullptr || work < kLeastSharedWork) return nullptr;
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
