#include "pipeline/inputs/picture_geometry.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace edgeinfer {
namespace {

// Height and width may still be free.
PictureLayout ChooseLayout(const Shape& wanted) {
  const size_t rank = wanted.size();
  Require(rank >= 2 && rank <= 4 && (rank > 2 || std::abs(wanted[0]) > 1 || wanted[0] == wanted[1]),
          "that is not the shape of a picture; give a .npy file");
  PictureLayout layout{wanted, rank - 2, 1, false};
  if (rank == 2) return layout;
  const auto likeness = [](int64_t size) { return size == 3 ? 4 : size == 1 ? 3 : size == 4 ? 2 : size < 0 ? 1 : 0; };
  const int64_t first = wanted[rank - 3];
  const int64_t last = wanted[rank - 1];
  Require(likeness(first) + likeness(last) > 0,
          "no axis has 1, 3 or 4 channels, as a picture's would; give a .npy file");
  layout.channels_last = likeness(last) > likeness(first);
  int64_t& channels = layout.shape[layout.channels_last ? rank - 1 : rank - 3];
  // In [?, 28, 28] the free axis is the batch, which has one grey picture.
  if (channels < 0) channels = rank == 3 && last > 0 ? 1 : 3;
  layout.channels = channels;
  if (layout.channels_last) --layout.rows_axis;
  if (rank == 4) layout.shape[0] = 1;
  return layout;
}

Rectangle ChosenPart(int64_t width, int64_t height, const std::vector<int64_t>& crop) {
  if (crop.empty()) return {0, 0, static_cast<double>(width), static_cast<double>(height)};
  Require(crop.size() == 4 && crop[0] >= 0 && crop[1] >= 0 && crop[0] < crop[2] && crop[1] < crop[3] &&
              crop[2] <= width && crop[3] <= height,
          "--crop {} is not a part of its {}x{} pixels; give LEFT,TOP,RIGHT,BOTTOM", Join(crop, ","), width, height);
  return {static_cast<double>(crop[0]), static_cast<double>(crop[1]), static_cast<double>(crop[2]),
          static_cast<double>(crop[3])};
}

int64_t WholePixels(double size) { return std::llround(std::clamp(size, 1.0, 1e15)); }

// Rounds down, as the training code does, but not for an error in the last bit.
double WholePixelsBelow(double size) { return static_cast<double>(WholePixels(std::floor(size + 1e-6))); }

}  // namespace

Placement Placement::Identity(InputSize size) {
  const Rectangle whole{0, 0, static_cast<double>(size.width), static_cast<double>(size.height)};
  return {size.width, size.height, whole, whole};
}

Point Placement::OnPicture(Point point, InputSize map) const {
  return {covered.left + point.x * (covered.width() / static_cast<double>(map.width)),
          covered.top + point.y * (covered.height() / static_cast<double>(map.height))};
}

bool Placement::Sees(Point point) const {
  return point.x >= seen.left && point.x <= seen.right && point.y >= seen.top && point.y <= seen.bottom;
}

PictureGeometry::PictureGeometry(int64_t picture_width, int64_t picture_height, const Shape& wanted,
                                 const PictureRecipe& recipe)
    : layout(ChooseLayout(wanted)), seen(ChosenPart(picture_width, picture_height, recipe.crop)), readable(seen) {
  SetFreeSides(recipe);
  width = layout.width();
  height = layout.height();
  if (recipe.fit == Fit::kLetterbox) {
    const double step = std::max(column_step(), row_step());
    width = WholePixels(seen.width() / step);
    height = WholePixels(seen.height() / step);
    left = (layout.width() - width) / 2;
    top = (layout.height() - height) / 2;
  } else if (recipe.fit == Fit::kPad) {
    width = std::min(width, WholePixels(std::ceil(seen.width() / row_step())));
  } else if (recipe.crop_share) {
    KeepShare(recipe);
  } else if (recipe.fit == Fit::kCrop) {
    KeepCentre();
  }
}

// Without a word from the recipe, one free side keeps the proportions, and two keep the size.
void PictureGeometry::SetFreeSides(const PictureRecipe& recipe) {
  int64_t& rows = layout.shape[layout.rows_axis];
  int64_t& columns = layout.shape[layout.rows_axis + 1];
  if (!recipe.size.empty()) {
    if (rows < 0) rows = recipe.size[0];
    const int64_t in_proportion = WholePixels(seen.width() * static_cast<double>(rows) / seen.height());
    if (columns < 0) columns = std::max(recipe.size[1], recipe.fit == Fit::kPad ? in_proportion : 0);
  } else if (rows < 0 && columns < 0) {
    const auto [shorter, longer] = std::minmax({seen.width(), seen.height()});
    double scale = recipe.shortest_side ? static_cast<double>(*recipe.shortest_side) / shorter : 1;
    if (recipe.longest_side) scale = std::min(scale, static_cast<double>(*recipe.longest_side) / longer);
    const int64_t multiple = recipe.side_multiple.value_or(1);
    const auto side = [&](double size) {
      return WholePixels(WholePixelsBelow(size * scale) / static_cast<double>(multiple)) * multiple;
    };
    rows = side(seen.height());
    columns = side(seen.width());
    keeps_own_size = !recipe.shortest_side && !recipe.longest_side;
  }
  if (rows < 0) rows = WholePixels(seen.height() * (static_cast<double>(columns) / seen.width()));
  if (columns < 0) columns = WholePixels(seen.width() * static_cast<double>(rows) / seen.height());
  CheckPictureSize(columns, rows);
}

// Cuts whole pixels from the picture, and then resizes.
void PictureGeometry::KeepCentre() {
  const double step = std::min(column_step(), row_step());
  const auto across = static_cast<double>(WholePixels(step * static_cast<double>(width)));
  const auto down = static_cast<double>(WholePixels(step * static_cast<double>(height)));
  const double x = seen.left + std::floor((seen.width() - across) / 2);
  const double y = seen.top + std::floor((seen.height() - down) / 2);
  readable = seen = {x, y, x + across, y + down};
}

// Resizes the picture to whole pixels, and then cuts. Only the part that is kept is computed.
void PictureGeometry::KeepShare(const PictureRecipe& recipe) {
  double across = WholePixelsBelow(static_cast<double>(width) / *recipe.crop_share);
  double down = WholePixelsBelow(static_cast<double>(height) / *recipe.crop_share);
  if (recipe.fit != Fit::kStretch) {
    const double scale = std::max(across / seen.width(), down / seen.height());
    across = WholePixelsBelow(seen.width() * scale);
    down = WholePixelsBelow(seen.height() * scale);
  }
  const auto margin = [&](double spare) {
    return recipe.round_margins.value_or(true) ? std::nearbyint(spare / 2) : std::floor(spare / 2);
  };
  const double x_step = seen.width() / across;
  const double y_step = seen.height() / down;
  const double x = seen.left + margin(across - static_cast<double>(width)) * x_step;
  const double y = seen.top + margin(down - static_cast<double>(height)) * y_step;
  seen = {x, y, x + static_cast<double>(width) * x_step, y + static_cast<double>(height) * y_step};
}

Placement PictureGeometry::placement() const {
  const double x = seen.left - static_cast<double>(left) * column_step();
  const double y = seen.top - static_cast<double>(top) * row_step();
  return {layout.width(),
          layout.height(),
          seen,
          {x, y, x + static_cast<double>(layout.width()) * column_step(),
           y + static_cast<double>(layout.height()) * row_step()}};
}

}  // namespace edgeinfer
