#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/checked.h"

struct pthreadpool;

namespace edgeinfer {

// Work is counted in multiply-adds. Moving or transforming an element costs about this many.
inline constexpr int64_t kElementWork = 8;

// Survives a fork() between jobs: the child starts workers of its own when it first needs them.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // The pool for a job of this much work, or null if sharing it out would cost more than it saves. The answer
  // depends on nothing else, so that a kernel is prepared and run with the same one.
  pthreadpool* For(int64_t work);

  // Calls body(begin, end) on ranges that cover [0, count). `body` must not throw.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t work_per_item, const Body& body) {
    pthreadpool* pool = count > 1 ? For(count * work_per_item) : nullptr;
    if (pool == nullptr) return body(int64_t{0}, count);
    Dispatch(pool, count, &body, [](void* context, size_t begin, size_t length) {
      (*static_cast<const Body*>(context))(static_cast<int64_t>(begin), static_cast<int64_t>(begin + length));
    });
  }

  // Calls body(first, length) on pieces of `count` elements, cut where they keep vectors aligned.
  template <typename Body>
  void ForChunks(int64_t count, const Body& body) {
    static constexpr int64_t kChunk = 256;
    ParallelFor(CeilDiv(count, kChunk), kChunk * kElementWork, [&](int64_t begin, int64_t end) {
      body(static_cast<size_t>(begin * kChunk), static_cast<size_t>(std::min(end * kChunk, count) - begin * kChunk));
    });
  }

  // Calls body(part, begin, end) on at most size() ranges that cover [0, count), so each can have scratch of its own.
  template <typename Body>
  void ForParts(int64_t count, int64_t work_per_item, const Body& body) {
    const int64_t parts = std::min<int64_t>(size_, count);
    ParallelFor(parts, count * work_per_item / std::max<int64_t>(parts, 1), [&](int64_t first, int64_t last) {
      if (first < last) body(first, count * first / parts, count * last / parts);
    });
  }

  // Between jobs the workers spin, for a quick start. This puts them to sleep.
  void Rest();

 private:
  void Start();
  void Dispatch(pthreadpool* pool, int64_t count, const void* context, void (*task)(void*, size_t, size_t)) const;

  int size_;
  pthreadpool* pool_ = nullptr;
  uint32_t forks_at_start_ = 0;
  bool awake_ = false;
};

}  // namespace edgeinfer
