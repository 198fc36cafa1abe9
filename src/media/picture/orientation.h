// Cameras store pixels as the sensor saw them, and say in an EXIF tag how to turn them.
#pragma once

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

// From stored to upright: first the mirrorings, then the transposition.
struct Orientation {
  bool mirror_columns = false;
  bool mirror_rows = false;
  bool transpose = false;
};

inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// `exif` starts at that prefix, or at the TIFF header after it. A damaged block means no turn, as it does to a viewer.
Orientation ReadOrientation(ByteSpan exif);

Tensor Upright(const Tensor& pixels, Orientation orientation);

}  // namespace edgeinfer
