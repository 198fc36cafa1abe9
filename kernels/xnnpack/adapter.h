// What the adapters in this folder share. No other folder includes XNNPACK.
#pragma once

#include <xnnpack.h>

#include <memory>

#include "kernels/kernel.h"
#include "kernels/xnnpack/threads.h"

namespace edgeinfer {

// Fails for any status but success. The adapters check XNNPACK's limits first, so that means a lack of memory.
void CheckXnn(xnn_status status);

class XnnKernel : public Kernel {
 public:
  XnnKernel() = default;
  XnnKernel(const XnnKernel&) = delete;
  ~XnnKernel() override { Reset(); }

 protected:
  void Reset();
  // The pool to reshape with, for a job of this many multiply-adds. Execute() then uses the same.
  pthreadpool_t PlanThreads(ThreadPool& threads, int64_t work);
  void Execute(ThreadPool& threads) { CheckXnn(xnn_run_operator(op_, XnnThreadsFor(threads, work_))); }

  xnn_operator_t op_ = nullptr;

 private:
  int64_t work_ = 0;
};

}  // namespace edgeinfer
