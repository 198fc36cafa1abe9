// From decoded pixels to a model's input.
#pragma once

#include <string>

#include "pipeline/inputs/picture_geometry.h"

namespace edgeinfer {

struct PreparedPicture {
  Tensor tensor;
  Placement placement;
  std::string summary;  // What was done to it.
};

// `wanted` is as for PictureGeometry. A recipe that states no normalization gets Normalization::kByType.
PreparedPicture PreparePicture(const Picture& picture, DType dtype, const Shape& wanted, const PictureRecipe& recipe);

// For the decoder of a picture that is going to be prepared in this way.
Shrinkage ShrinkageFor(const Shape& wanted, const PictureRecipe& recipe);

}  // namespace edgeinfer
