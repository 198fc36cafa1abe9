// Where a picture's pixels go in a model's input.
#pragma once

#include "pipeline/recipe/picture_recipe.h"

namespace edgeinfer {

struct PictureLayout {
  Shape shape;
  size_t rows_axis;
  int64_t channels;
  bool channels_last;

  int64_t height() const { return shape[rows_axis]; }
  int64_t width() const { return shape[rows_axis + 1]; }
};

struct Point {
  double x;
  double y;
};

struct InputSize {
  int64_t width = 0;
  int64_t height = 0;
};

// How a model's input lies on the picture that it was made from.
struct Placement {
  int64_t input_width = 1;
  int64_t input_height = 1;
  Rectangle seen;     // The part of the picture that the model gets.
  Rectangle covered;  // The whole input, in the picture's coordinates. With borders, it is larger than `seen`.

  // For a tensor that was not made from a picture: its own pixels are the coordinates.
  static Placement Identity(InputSize size);
  // From a place in a map that spans the whole input, and has this size.
  Point OnPicture(Point point, InputSize map) const;
  bool Sees(Point point) const;
};

// `seen` is resized to `width` by `height`, and put at `left` and `top` of the input.
struct PictureGeometry {
  // Layout, size and channels come from `wanted`, where -1 is a free size. A batch axis gets the size 1.
  PictureGeometry(int64_t picture_width, int64_t picture_height, const Shape& wanted, const PictureRecipe& recipe);

  double column_step() const { return seen.width() / static_cast<double>(width); }
  double row_step() const { return seen.height() / static_cast<double>(height); }
  Placement placement() const;

  PictureLayout layout;
  Rectangle seen;
  Rectangle readable;  // The pixels that the resizing filter may read.
  int64_t width = 0;
  int64_t height = 0;
  int64_t left = 0;
  int64_t top = 0;
  bool keeps_own_size = false;  // Neither the model nor the recipe gives one.

 private:
  void SetFreeSides(const PictureRecipe& recipe);
  void KeepCentre();
  void KeepShare(const PictureRecipe& recipe);
};

}  // namespace edgeinfer
