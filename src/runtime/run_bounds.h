#pragma once

#include "runtime/session.h"

namespace edgeinfer {

// What may stop an inference, which then throws Interrupted.
struct RunBounds {
  Cancellation* cancellation = nullptr;
  double timeout = 0;  // In seconds, for each inference; 0 for none. It needs `cancellation`.

  bool cancelled() const { return cancellation != nullptr && cancellation->cancelled(); }
  // Session::Run(), within those bounds.
  std::span<const Tensor* const> Run(Session& session, std::span<const Tensor> tensors) const;
};

}  // namespace edgeinfer
