#include "runtime/cancellation.h"

#include <ctime>

namespace edgeinfer {
namespace {

static_assert(std::atomic<bool>::is_always_lock_free, "Cancel() must be safe in a signal handler");

constexpr int64_t kPollNanoseconds = 100'000'000;
constexpr double kLongestTimeout = 1e9;  // Thirty years, and far from overflowing.

int64_t Nanoseconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

// Cheap enough to read at every step. It lags by up to a scheduler tick, so a deadline never comes early.
int64_t CoarseNow() { return Nanoseconds(CLOCK_MONOTONIC_COARSE); }

}  // namespace

void Cancellation::SetTimeout(double seconds) {
  Require(seconds >= 0, "the timeout must be a number of seconds, or 0 for none, but is {}", seconds);
  timeout_seconds_ = seconds;
  const bool expires = seconds > 0 && seconds < kLongestTimeout;
  deadline_ = expires ? Nanoseconds(CLOCK_MONOTONIC) + static_cast<int64_t>(seconds * 1e9) : kNever;
}

void Cancellation::SetPoll(std::function<bool()> poll) {
  poll_ = std::move(poll);
  next_poll_ = CoarseNow() + kPollNanoseconds;
}

void Cancellation::Reset() {
  cancelled_ = false;
  deadline_ = kNever;
}

void Cancellation::CheckClock() {
  const int64_t now = CoarseNow();
  if (now >= deadline_) throw Stop{/*timed_out=*/true, timeout_seconds_};
  if (!poll_ || now < next_poll_) return;
  if (poll_()) throw Stop{/*timed_out=*/false, 0};
  next_poll_ = CoarseNow() + kPollNanoseconds;
}

Interrupted::Interrupted(const std::string& model, const Cancellation::Stop& stop)
    : Error(stop.timed_out
                ? fmt::format("{}: the run timed out after {} s; raise the timeout, or look for an endless Loop", model,
                              stop.timeout_seconds)
                : fmt::format("{}: the run was cancelled", model)),
      timed_out_(stop.timed_out) {}

}  // namespace edgeinfer
