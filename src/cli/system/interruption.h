#pragma once

#include <csignal>

#include "runtime/cancellation.h"

namespace edgeinfer {

// While it lives, Ctrl-C or SIGTERM stops the inference or the read that is under way. Another, two seconds later,
// ends the process.
class CtrlCScope {
 public:
  CtrlCScope();
  CtrlCScope(const CtrlCScope&) = delete;
  CtrlCScope& operator=(const CtrlCScope&) = delete;
  ~CtrlCScope();

 private:
  struct sigaction old_interrupt_ {};
  struct sigaction old_terminate_ {};
};

// What that signal cancels.
Cancellation& CtrlC();

}  // namespace edgeinfer
