#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/checked.h"

namespace edgeinfer {

class Workers;

// Work is counted in multiply-adds. Moving or transforming an element costs about this many.
inline constexpr int64_t kElementWork = 8;

// Shares a job between the calling thread and workers. Any piece may run on any thread, and the caller does whatever
// no worker has started. It survives a fork() between jobs: the child starts workers when it first needs them.
class ThreadPool {
 public:
  // `thread` is below size(), and differs between calls that run at the same time. A task must not throw.
  using Task = void (*)(const void* context, size_t thread, size_t begin, size_t end);

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // Whether sharing a job of this much work saves more than it costs. The answer depends on nothing else, so that a
  // kernel is prepared and run alike.
  bool Shares(int64_t work) const { return size_ > 1 && work >= kLeastSharedWork; }

  // Runs `task` on ranges that cover [0, count), whatever the work. For a pool of several threads.
  void Distribute(size_t count, size_t pieces_per_thread, Task task, const void* context);

  // Calls body(begin, end) on ranges that cover [0, count). `body` must not throw.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t work_per_item, const Body& body) {
    if (count <= 1 || !Shares(count * work_per_item)) return body(int64_t{0}, count);
    const Task task = [](const void* context, size_t /*thread*/, size_t begin, size_t end) {
      (*static_cast<const Body*>(context))(static_cast<int64_t>(begin), static_cast<int64_t>(end));
    };
    Distribute(static_cast<size_t>(count), kPiecesPerThread, task, &body);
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
  static constexpr int64_t kLeastSharedWork = 200'000;
  static constexpr size_t kPiecesPerThread = 4;

  void Start();
  void AbandonWorkersAfterFork();

  int size_;
  std::unique_ptr<Workers> workers_;
  uint32_t forks_at_start_ = 0;
};

}  // namespace edgeinfer
