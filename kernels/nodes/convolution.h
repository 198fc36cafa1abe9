// The float32 convolutions that no chain takes, on channels-last data of up to three spatial axes. Each packs its
// weights and bias.
#pragma once

#include "kernels/layer.h"

namespace edgeinfer {

// One output per input channel, with any window, direct or transposed.
KernelChoice MakeDepthwiseKernel(const ConvLayer& layer);
KernelChoice MakeTransposedConvKernel(const ConvLayer& layer);
KernelChoice MakeVolumeConvKernel(const ConvLayer& layer);
// With two spatial axes, and the inputs of DeformConv. Its offsets and mask are channels-first.
KernelChoice MakeDeformConvKernel(const ConvLayer& layer, int64_t offset_groups);

}  // namespace edgeinfer
