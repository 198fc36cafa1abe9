#pragma once

#include "graph/model.h"
#include "lowering/kernel_options.h"
#include "lowering/program.h"

namespace edgeinfer {

// The holes that weights leave in the heap seldom fit their packed copies, so the process would hold both. Lowering
// hands them back to the system each time it has freed this much.
inline constexpr int64_t kMostFreedBytesHeld = 8 << 20;

enum class KernelSet { kReference, kFast };

// Consumes the model, whose types are inferred: each weight is released as soon as its last kernel has packed it.
// With reference kernels the graph runs as it is. With fast ones it is first rewritten for them.
Program Lower(Model model, KernelSet kernels, const KernelOptions& options);

}  // namespace edgeinfer
