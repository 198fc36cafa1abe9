// Ctrl-C and --timeout.
#pragma once

#include <csignal>

#include "runtime/session.h"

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

bool CtrlCPressed();

// Session::Run(), which throws Interrupted on Ctrl-C or after `timeout` seconds, unless that is 0.
std::span<const Tensor* const> RunInterruptibly(Session& session, std::span<const Tensor> inputs, double timeout);

}  // namespace edgeinfer
