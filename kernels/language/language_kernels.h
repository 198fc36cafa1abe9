// The kernels of the operators in ops/language, whose headers describe their inputs.
#pragma once

#include <memory>

#include "base/attention_geometry.h"
#include "base/deferred_tensor.h"
#include "kernels/kernel.h"
#include "kernels/language/compact_matrix.h"

namespace edgeinfer {

KernelPtr MakeCompactMatMulKernel(std::shared_ptr<const CompactMatrix> weights);
KernelPtr MakeDequantizeRowsKernel(const MatrixFormat& format);
KernelPtr MakeReadRowsKernel(std::shared_ptr<const DeferredReader> table);

KernelPtr MakeAttendKernel(const AttentionForm& form);
KernelPtr MakeCacheWriteKernel();
KernelPtr MakeRotateKernel(bool interleaved, bool angle_per_element);

}  // namespace edgeinfer
