// Runs a job on several threads without ever waiting for one that has not started.
//   1. The caller cuts the job into pieces and gives each thread a share. A thread gets the same share of each job,
//      so it often finds its data in its own cache.
//   2. Each thread claims the pieces of its share one by one, and then those that are left of the others'.
//   3. The caller waits only for pieces that a worker has claimed.
//   4. The system may still preempt a worker in the middle of a piece. So a worker that has held up the caller,
//      and finds that it keeps losing its core to other programs (see CoreWatch), is left asleep for a while.
// Waiting is counted in polls, so that a run on free cores never reads the clock, which can be a system call.
#include "kernels/platform/workers.h"

#include <sched.h>

#include <cerrno>

namespace edgeinfer {
namespace {

// Waking a thread takes tens of microseconds, so one that expects work soon spins for about a millisecond.
constexpr int kMostSpins = 500;
#ifdef __x86_64__
constexpr int kPollsPerSpin = 96;  // Its pause takes dozens of cycles.
#else
constexpr int kPollsPerSpin = 1024;
#endif

// Polls for about two microseconds.
template <typename Condition>
bool SoonHolds(const Condition& condition) {
  for (int poll = 0; poll < kPollsPerSpin; ++poll) {
    if (condition()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }
  return false;
}

}  // namespace

bool Workers::Seat::Claim() {
  size_t left = unclaimed.load(std::memory_order_relaxed);
  while (left > 0) {
    if (unclaimed.compare_exchange_weak(left, left - 1, std::memory_order_acquire, std::memory_order_relaxed))
      return true;
  }
  return false;
}

void Workers::Seat::AwaitBell() {
  while (sem_wait(&bell) != 0 && errno == EINTR) {
  }
}

void Workers::Seat::WakeIfAsleep() {
  if (asleep.load() && asleep.exchange(false)) sem_post(&bell);
}

Workers::Workers(size_t threads) : seats_(threads) {
  try {
    for (size_t thread = 1; thread < threads; ++thread) {
      seats_[thread].asleep = true;
      threads_.emplace_back(&Workers::Serve, this, thread);
    }
  } catch (...) {
    Stop();
    throw;
  }
}

void Workers::Stop() {
  stopping_ = true;
  StopSpinning();
  for (Seat& seat : seats_) sem_post(&seat.bell);
  for (std::thread& thread : threads_) thread.join();
}

void Workers::Run(const Job& job) {
  job_ = job;
  unfinished_pieces_.store(job.pieces, std::memory_order_relaxed);
  for (size_t thread = 0; thread < seats_.size(); ++thread) {
    const size_t first = CeilDiv(job.pieces * thread, seats_.size());
    const size_t end = CeilDiv(job.pieces * (thread + 1), seats_.size());
    Seat& seat = seats_[thread];
    seat.front = first;
    seat.back.store(end, std::memory_order_relaxed);
    seat.unclaimed.store(end - first, std::memory_order_release);
  }
  spinning_.store(true, std::memory_order_relaxed);
  jobs_posted_.fetch_add(1, std::memory_order_release);
  WakeWorkers();
  TakePieces(0);
  AwaitStartedPieces();
}

// A worker that falls asleep just after this misses one job, which the others then do.
void Workers::WakeWorkers() {
  for (size_t thread = 1; thread < seats_.size(); ++thread) {
    Seat& seat = seats_[thread];
    if (!seat.asleep.load()) continue;
    const CoreWatch::Time until = seat.left_alone_until.load();
    if (until == CoreWatch::Time() || CoreWatch::Now() >= until) seat.WakeIfAsleep();
  }
}

bool Workers::TakePieces(size_t thread) {
  size_t done = 0;
  for (size_t turn = 0, owner = thread; turn < seats_.size();
       ++turn, owner = owner + 1 < seats_.size() ? owner + 1 : 0) {
    for (Seat& seat = seats_[owner]; seat.Claim(); ++done) {
      const size_t piece = owner == thread ? seat.front++ : seat.back.fetch_sub(1, std::memory_order_relaxed) - 1;
      const auto start = [&](uint64_t i) { return static_cast<size_t>(i * job_.count / job_.pieces); };
      job_.task(job_.context, thread, start(piece), start(piece + 1));
    }
  }
  if (done == 0) return false;
  const bool caller_slept = seats_[0].asleep.load();
  if (unfinished_pieces_.fetch_sub(done) == done) seats_[0].WakeIfAsleep();
  return caller_slept;
}

void Workers::AwaitStartedPieces() {
  const auto finished = [&] { return unfinished_pieces_.load() == 0; };
  for (int spins = 0; !SoonHolds(finished); ++spins) {
    if (spins < kMostSpins) continue;
    // Sleeping frees this core for the worker, if that has lost its own.
    Seat& seat = seats_[0];
    seat.asleep = true;
    if (!finished() || !seat.asleep.exchange(false)) seat.AwaitBell();
  }
}

void Workers::Serve(size_t thread) {
  Seat& seat = seats_[thread];
  CoreWatch watch;
  for (seat.AwaitBell(); !stopping_; seat.AwaitBell()) {
    watch.Resume();
    ServeWhileAwake(thread, watch);
    seat.left_alone_until = watch.Suspend();
    seat.asleep = true;
  }
}

void Workers::ServeWhileAwake(size_t thread, CoreWatch& watch) {
  for (;;) {
    const uint32_t seen = jobs_posted_.load(std::memory_order_acquire);
    if (TakePieces(thread) && watch.FindsCoreBusy()) return;
    for (int spins = 0; !SoonHolds([&] { return jobs_posted_.load(std::memory_order_relaxed) != seen; }); ++spins) {
      if (spins == kMostSpins || !spinning_.load(std::memory_order_relaxed)) return;
      // Whatever else wants this core gets it now, while no piece is held. That may be the caller itself.
      sched_yield();
    }
  }
}

}  // namespace edgeinfer
