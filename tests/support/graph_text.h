// Models written as text, for tests:
//
//   opset 13; input x float32[N,3,8,8]; default gain float32[]{2};
//   y = Relu(Conv<pads=[1,1,1,1]>(x, float32[4,3,3,3]));
//   z = If<then_branch={return Neg(y)}, else_branch={return y}>(bool[]{1});
//   return y, Mul(z, 0.5)
//
// A type without {values} is a seeded random constant, which float32[4]*0.1 scales. A bare number is a float32 scalar,
// [1,2] an int64 list, and _ an omitted input or output. `a, b = Split(x)` has several outputs. The default opset
// is 17.
#pragma once

#include <string_view>

#include "graph/model.h"

namespace edgeinfer {

Model ParseModel(std::string_view text);

// Floats in [-1, 1), 8-bit integers over their whole range, and wider ones in [-8, 8).
Tensor RandomTensor(DType dtype, const Shape& shape, unsigned seed);

}  // namespace edgeinfer
