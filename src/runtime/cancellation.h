#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "base/error.h"

namespace edgeinfer {

// Stops a run between two steps, or between two iterations of a Loop or Scan. A step that has begun runs to its end.
// Only Cancel(), Resume() and cancelled() may be called while another thread runs with it.
class Cancellation {
 public:
  // What Check() throws. It is no Error, so it gains no node's name on its way to the session.
  struct Stop {
    bool timed_out;
    double timeout_seconds;
  };

  // Safe in a signal handler. It stops later runs too, until Resume() or Reset().
  void Cancel() { cancelled_ = true; }
  void Resume() { cancelled_ = false; }
  bool cancelled() const { return cancelled_; }

  // Sets a deadline this long from now. Zero removes it.
  void SetTimeout(double seconds);
  // The running thread calls `poll` about every 100 ms, and stops if it returns true.
  void SetPoll(std::function<bool()> poll);
  // Forgets a Cancel() and the deadline.
  void Reset();

  void Check() {
    if (cancelled_.load(std::memory_order_relaxed)) throw Stop{/*timed_out=*/false, 0};
    if (deadline_ != kNever || poll_) CheckClock();
  }

 private:
  static constexpr int64_t kNever = INT64_MAX;

  void CheckClock();

  std::atomic<bool> cancelled_ = false;
  double timeout_seconds_ = 0;
  int64_t deadline_ = kNever;  // In nanoseconds, as is next_poll_.
  int64_t next_poll_ = 0;
  std::function<bool()> poll_;
};

// A run that was cancelled, or that timed out.
class Interrupted : public Error {
 public:
  Interrupted(const std::string& model, const Cancellation::Stop& stop);
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

}  // namespace edgeinfer
