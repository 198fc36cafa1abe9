#include "kernels/platform/thread_pool.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <thread>
#include <vector>

#include "kernels/platform/core_watch.h"
#include "support/allocations.h"

namespace edgeinfer {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr int64_t kMuchWork = 1 << 30;

TEST(ThreadPool, VisitsEachItemOnce) {
  for (const int size : {2, 3, 7}) {
    ThreadPool threads(size);
    for (int64_t count = 0; count < 200; ++count) {
      std::vector<int> visits(static_cast<size_t>(count));
      threads.ParallelFor(count, kMuchWork, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) ++visits[static_cast<size_t>(i)];
      });
      EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
      if (count % 3 == 0) threads.Rest();
    }
  }
}

TEST(ThreadPool, AllocatesNothingPerJob) {
  ThreadPool threads(3);
  std::atomic<int64_t> items = 0;
  const int64_t before = AllocationCount();
  for (int job = 0; job < 100; ++job) {
    threads.ParallelFor(10, kMuchWork, [&](int64_t begin, int64_t end) { items += end - begin; });
    threads.Rest();
  }
  EXPECT_EQ(AllocationCount(), before);
  EXPECT_EQ(items, 1000);
}

// Runs jobs until the worker of a pool of two has taken part.
pthread_t FindWorker(ThreadPool& threads) {
  const pthread_t caller = pthread_self();
  std::atomic<pthread_t> worker = caller;
  while (worker == caller) {
    threads.ParallelFor(2, kMuchWork, [&](int64_t /*begin*/, int64_t /*end*/) {
      if (pthread_self() != caller) worker = pthread_self();
      std::this_thread::sleep_for(milliseconds(1));
    });
  }
  return worker;
}

sem_t worker_is_held;
sem_t worker_may_go;

// A signal handler holds the worker as another program on its core would. A pool that waited for it would hang.
TEST(ThreadPool, DoesNotWaitForAWorkerThatCannotRun) {
  ThreadPool threads(2);
  const pthread_t worker = FindWorker(threads);
  sem_init(&worker_is_held, 0, 0);
  sem_init(&worker_may_go, 0, 0);
  const auto previous = std::signal(SIGUSR1, [](int /*signal*/) {
    sem_post(&worker_is_held);
    sem_wait(&worker_may_go);  // NOLINT(bugprone-signal-handler)
  });
  pthread_kill(worker, SIGUSR1);
  sem_wait(&worker_is_held);
  int64_t items = 0;
  for (int job = 0; job < 10; ++job) {
    threads.ParallelFor(100, kMuchWork, [&](int64_t begin, int64_t end) { items += end - begin; });
    threads.Rest();
  }
  EXPECT_EQ(items, 1000);
  sem_post(&worker_may_go);
  EXPECT_EQ(FindWorker(threads), worker);
  std::signal(SIGUSR1, previous);
}

TEST(CoreWatch, StaysOnACoreThatIsSeldomTaken) {
  CoreWatch watch;
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(watch.Account(milliseconds(20), microseconds(30)).count(), 0);
    EXPECT_EQ(watch.Account(milliseconds(1), microseconds(1500)).count(), 0);
  }
}

TEST(CoreWatch, LeavesASharedCoreForLongerThanItLostButNotForEver) {
  CoreWatch watch;
  for (int i = 0; i < 10; ++i) EXPECT_GT(watch.Account(milliseconds(3), milliseconds(3)), milliseconds(30));
  EXPECT_LT(watch.Account(milliseconds(3), std::chrono::hours(1)), std::chrono::seconds(1));
  EXPECT_EQ(watch.Account(milliseconds(20), {}).count(), 0);
  EXPECT_EQ(watch.Account(milliseconds(1), milliseconds(1)).count(), 0);
}

}  // namespace
}  // namespace edgeinfer
