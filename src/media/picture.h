// From decoded pixels to a model's input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace edgeinfer {

enum class Normalization { kImagenet, kUnit, kSigned, kRaw };
enum class Fit { kStretch, kCrop, kLetterbox };

struct PictureRecipe {
  // By default unit for floats and raw for integers.
  std::optional<Normalization> normalization;
  // One value, or one per channel. They replace the normalization's own, and apply after its scaling.
  std::vector<double> mean;
  std::vector<double> deviation;
  bool bgr = false;
  Fit fit = Fit::kStretch;
};

struct PreparedPicture {
  Tensor tensor;
  std::string summary;  // What was done to it.
};

// `pixels` are uint8 [height, width, 3]. Layout, size and channels come from `wanted`, where -1 is a free size.
PreparedPicture PreparePicture(const Tensor& pixels, DType dtype, const Shape& wanted, const PictureRecipe& recipe);

}  // namespace edgeinfer
