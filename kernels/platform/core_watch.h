// Tells a thread whether other programs compete for its core, by comparing its processor time with the clock.
#pragma once

#include <chrono>

namespace edgeinfer {

// For use by one thread, between Resume() and Suspend() of which it must not sleep.
class CoreWatch {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::nanoseconds;

  static Time Now() { return std::chrono::steady_clock::now(); }

  void Resume();
  // Judges the time since the last call, or since Resume().
  bool FindsCoreBusy();
  // Returns the time before which the thread should not work again, or Time() if its core is not busy.
  Time Suspend();

  // Adds a span in which the thread ran for `ran` and was preempted for `lost`. Returns how long it should stay away.
  Duration Account(Duration ran, Duration lost);

 private:
  Time sampled_at_;
  Duration processor_time_{};
  Duration debt_{};  // Time lost, less a share of the time run.
  Time busy_until_;
};

}  // namespace edgeinfer
