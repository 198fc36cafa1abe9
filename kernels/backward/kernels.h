// The kernels of a training graph. src/ops/training/backward/operators.h describes what each computes.
#pragma once

#include <optional>
#include <string>

#include "base/clamp.h"
#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

KernelPtr MakeProductKernel(bool transpose_a, bool transpose_b);

// A convolution with computed weights, and which of its three tensors is wanted.
struct ConvTask {
  enum Result { kWide, kNarrow, kWeights };

  Result result;
  Window window;
  bool transposed;
  int64_t groups;
};

KernelPtr MakeConvProductKernel(const ConvTask& task);
// For one input channel and one output channel per group.
KernelPtr MakeDepthwiseProductKernel(const ConvTask& task);
KernelPtr MakePoolGradientKernel(const Window& window, bool count_padding);

enum class NormTask { kMoments, kOutput, kParameterGradients, kInputGradient };
KernelPtr MakeChannelNormKernel(NormTask task, float epsilon, Clamp clamp);

KernelChoice MakeActivationGradientKernel(const std::string& function, float alpha, float beta);
KernelPtr MakeKeyedDropoutKernel(float ratio);
KernelPtr MakePositionsKernel();
KernelPtr MakeScatterAddKernel(std::optional<int64_t> axis);

}  // namespace edgeinfer
