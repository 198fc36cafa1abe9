#pragma once

#include "kernels/kernel.h"

namespace edgeinfer {

struct RecurrentLayer {
  enum Kind { kRnn, kGru, kLstm };

  Kind kind;
  bool reverse;  // Of a single direction.
  bool linear_before_reset;
  // As ONNX has them. The bias may be undefined.
  Tensor weights;
  Tensor recurrence;
  Tensor bias;
};

// Float32, sequence axis first, with the usual activations, no clipping and no peepholes. It has the inputs and
// outputs of the ONNX operators, and packs W, R and B.
KernelChoice MakeRecurrentKernel(const RecurrentLayer& layer);

}  // namespace edgeinfer
