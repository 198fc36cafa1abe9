#pragma once

#include <pthreadpool.h>

#include "kernels/platform/thread_pool.h"

namespace edgeinfer {

// What XNNPACK takes as its thread pool, for a job of this many multiply-adds. Null if one thread should do it.
pthreadpool_t XnnThreadsFor(ThreadPool& threads, int64_t work);

}  // namespace edgeinfer
