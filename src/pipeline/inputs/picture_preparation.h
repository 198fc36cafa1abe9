// From decoded pixels to a model's input.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "media/picture/pixels.h"

namespace edgeinfer {

enum class Normalization { kImagenet, kUnit, kSigned, kRaw };
enum class Fit { kStretch, kCrop, kLetterbox };

struct PictureRecipe {
  // By default unit for floats and raw for integers.
  std::optional<Normalization> normalization;
  // One value, or one per channel. They replace the normalization's own, and apply after its scaling.
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<bool> bgr;
  std::optional<Fit> fit;
  std::vector<int64_t> crop;  // Left, top, right and bottom, or none.

  // These come only from an exporter's metadata.
  std::optional<std::array<int64_t, 2>> free_size;  // Height and width, for where the model leaves them free.
  bool linear_light = false;
};

// How a model's input lies on the picture that it was made from.
struct Placement {
  int64_t input_width = 1;
  int64_t input_height = 1;
  Rectangle seen;     // The part of the picture that the model gets.
  Rectangle covered;  // The whole input, in the picture's coordinates. With borders, it is larger than `seen`.
};

struct PreparedPicture {
  Tensor tensor;
  Placement placement;
  std::string summary;  // What was done to it.
};

// Layout, size and channels come from `wanted`, where -1 is a free size. A batch axis gets the size 1.
PreparedPicture PreparePicture(const Picture& picture, DType dtype, const Shape& wanted, const PictureRecipe& recipe);

// For the decoder of a picture that is going to be prepared in this way.
Shrinkage ShrinkageFor(const Shape& wanted, const PictureRecipe& recipe);

}  // namespace edgeinfer
