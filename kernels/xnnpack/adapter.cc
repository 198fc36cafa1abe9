#include "kernels/xnnpack/adapter.h"

#include "base/memory.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {

static_assert(XNN_EXTRA_BYTES <= kOverreadBytes);

bool XnnpackIsUsable() {
  static const bool usable = xnn_initialize(nullptr) == xnn_status_success;
  return usable;
}

void CheckXnn(xnn_status status) {
  Require(status != xnn_status_out_of_memory, "out of memory in XNNPACK");
  Require(status == xnn_status_success, "XNNPACK refused it (status {}); --opt none avoids XNNPACK",
          static_cast<int>(status));
}

void XnnKernel::Reset() {
  if (op_ != nullptr) xnn_delete_operator(op_);
  op_ = nullptr;
}

pthreadpool_t XnnKernel::PlanThreads(ThreadPool& threads, int64_t work) {
  work_ = work;
  return XnnThreadsFor(threads, work);
}

}  // namespace edgeinfer
