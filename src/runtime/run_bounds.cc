#include "runtime/run_bounds.h"

namespace edgeinfer {

std::span<const Tensor* const> RunBounds::Run(Session& session, std::span<const Tensor> tensors) const {
  // A model of no steps would never look.
  if (cancelled()) throw Interrupted(session.source().name(), {/*timed_out=*/false, 0});
  if (cancellation != nullptr) cancellation->SetTimeout(timeout);
  return session.Run(tensors, cancellation);
}

}  // namespace edgeinfer
