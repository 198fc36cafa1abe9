// The threads behind a ThreadPool.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/memory.h"
#include "kernels/platform/core_watch.h"
#include "kernels/platform/thread_pool.h"

namespace edgeinfer {

class Workers {
 public:
  struct Job {
    ThreadPool::Task task;
    const void* context;
    size_t count;
    size_t pieces;  // At least one, and at most `count`.
  };

  // `threads` counts the caller, which is thread 0. Throws std::system_error if the system refuses one.
  explicit Workers(size_t threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { Stop(); }

  void Run(const Job& job);
  void StopSpinning() { spinning_.store(false, std::memory_order_relaxed); }

 private:
  // One per thread, each in cache lines of its own.
  struct alignas(kAlignment) Seat {
    Seat() { sem_init(&bell, /*pshared=*/0, 0); }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { sem_destroy(&bell); }

    bool Claim();
    void AwaitBell();
    void WakeIfAsleep();

    // Its share of the job. The owner takes pieces from the front, and the others from the back.
    std::atomic<size_t> unclaimed = 0;
    size_t front = 0;
    std::atomic<size_t> back = 0;

    alignas(kAlignment) std::atomic<bool> asleep = false;
    std::atomic<CoreWatch::Time> left_alone_until = CoreWatch::Time();
    // Not a condition variable, whose signal can wait for a thread that the system has preempted.
    sem_t bell{};
  };

  void Stop();
  void WakeWorkers();
  // Returns whether the caller had to sleep while it waited for them.
  bool TakePieces(size_t thread);
  void AwaitStartedPieces();
  void Serve(size_t thread);
  void ServeWhileAwake(size_t thread, CoreWatch& watch);

  std::vector<Seat> seats_;
  std::vector<std::thread> threads_;
  Job job_{};  // A worker may read it only while it holds a piece.
  std::atomic<bool> stopping_ = false;
  alignas(kAlignment) std::atomic<uint32_t> jobs_posted_ = 0;
  std::atomic<bool> spinning_ = false;
  alignas(kAlignment) std::atomic<size_t> unfinished_pieces_ = 0;
};

}  // namespace edgeinfer
