#include "cli/interruption.h"

namespace edgeinfer {
namespace {

Cancellation cancellation;

}  // namespace

CtrlCScope::CtrlCScope() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { cancellation.Cancel(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, &old_interrupt_);
  sigaction(SIGTERM, &action, &old_terminate_);
}

CtrlCScope::~CtrlCScope() {
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
}

bool CtrlCPressed() { return cancellation.cancelled(); }

std::span<const Tensor* const> RunInterruptibly(Session& session, std::span<const Tensor> inputs, double timeout) {
  // A model of no steps would never look.
  if (CtrlCPressed()) throw Interrupted(session.source().name(), {/*timed_out=*/false, 0});
  cancellation.SetTimeout(timeout);
  return session.Run(inputs, &cancellation);
}

}  // namespace edgeinfer
