#include "cli/system/interruption.h"

#include <atomic>
#include <ctime>

namespace edgeinfer {
namespace {

Cancellation cancellation;
std::atomic<int> first_signal_second;

// `timeout` and `sudo` pass one Ctrl-C on twice, so only a later signal counts as the second.
void OnSignal(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (!cancellation.cancelled()) first_signal_second = static_cast<int>(now.tv_sec);
  cancellation.Cancel();
  if (now.tv_sec - first_signal_second < 2) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

CtrlCScope::CtrlCScope() {
  struct sigaction action {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &old_interrupt_);
  sigaction(SIGTERM, &action, &old_terminate_);
}

CtrlCScope::~CtrlCScope() {
  if (cancellation.cancelled()) return;
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
}

Cancellation& CtrlC() { return cancellation; }

}  // namespace edgeinfer
