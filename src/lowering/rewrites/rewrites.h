// Rewrites that suit our kernels and are never saved.
#pragma once

#include "graph/model.h"
#include "transforms/pass.h"

namespace edgeinfer {

void RewriteForKernels(Model& model);

// Quantized layers that fit one int8 kernel; what lies between them; and, afterwards, the other quantized layers.
extern const Pass kInt8Layers;
extern const Pass kKeepQuantized;
extern const Pass kIntegerSums;
// Computes float16 operators in float32.
extern const Pass kWidenFloat16;
extern const Pass kSpellOutComposites;
extern const Pass kRecognizeShuffles;
// Gives dense layers their bias, and lets kernels apply the Relu or Clip that follows them.
extern const Pass kFuseEpilogues;
// The one pass that owns layout.
extern const Pass kChannelsLast;

}  // namespace edgeinfer
