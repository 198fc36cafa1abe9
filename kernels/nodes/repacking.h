#pragma once

#include <functional>

#include "kernels/kernel.h"

namespace edgeinfer {

// For a convolution with weights that are computed or overridden: makes a packing kernel anew from the inputs on every
// run, which costs far less than the reference kernel would. Whether `make` refuses may depend only on the shapes.
KernelPtr MakeRepackingKernel(std::function<KernelChoice(Inputs)> make);

}  // namespace edgeinfer
