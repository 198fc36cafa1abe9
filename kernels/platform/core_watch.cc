#include "kernels/platform/core_watch.h"

#include <algorithm>
#include <ctime>

namespace edgeinfer {
namespace {

using Duration = CoreWatch::Duration;

// A shorter loss than this is an interrupt, not another program.
constexpr Duration kShortestLoss = std::chrono::microseconds(500);
// A core counts as busy once the thread loses more than one part in this many...
constexpr int kToleratedLossRatio = 8;
// ...by about one of Linux's time slices. So a single short preemption on an idle machine changes nothing.
constexpr Duration kToleratedDebt = std::chrono::milliseconds(2);
// Each return to a busy core may stall the run for as long as the last loss. Staying away this many times as long
// keeps those stalls to a few percent.
constexpr int kAbsencePerLoss = 16;
constexpr Duration kLongestAbsence = std::chrono::milliseconds(250);

Duration ThreadProcessorTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace

void CoreWatch::Resume() {
  sampled_at_ = Now();
  processor_time_ = ThreadProcessorTime();
}

bool CoreWatch::FindsCoreBusy() {
  const Time now = Now();
  const Duration elapsed = now - sampled_at_;
  const Duration ran = std::min(ThreadProcessorTime() - processor_time_, elapsed);
  sampled_at_ = now;
  processor_time_ += ran;
  busy_until_ = now + Account(ran, elapsed - ran);
  return busy_until_ > now;
}

CoreWatch::Time CoreWatch::Suspend() {
  const Time now = Now();
  if (busy_until_ > now) return busy_until_;
  Account(now - sampled_at_, Duration::zero());
  return {};
}

Duration CoreWatch::Account(Duration ran, Duration lost) {
  debt_ = std::max(debt_ + lost - ran / kToleratedLossRatio, Duration::zero());
  const bool busy = debt_ > kToleratedDebt && lost >= kShortestLoss;
  debt_ = std::min(debt_, kToleratedDebt);
  return busy ? std::min(kAbsencePerLoss * lost, kLongestAbsence) : Duration::zero();
}

}  // namespace edgeinfer
