// How a picture becomes a model's input. Each member is empty where nothing has said so.
#pragma once

#include <optional>
#include <vector>

#include "media/picture/resize.h"

namespace edgeinfer {

// kByType is kUnit for a float input, and kRaw for an integer one.
enum class Normalization { kImagenet, kUnit, kSigned, kRaw, kByType };
enum class Fit { kStretch, kCrop, kLetterbox, kPad };

struct PictureRecipe {
  std::optional<Normalization> normalization;
  // One value, or one per channel. They replace the normalization's own, and apply after its scaling.
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<bool> bgr;

  std::vector<int64_t> crop;  // Left, top, right and bottom.
  std::optional<Fit> fit;
  std::optional<Filter> filter;
  // The picture is resized to the input's size divided by this, and its centre is kept.
  std::optional<double> crop_share;
  // Where the margins of that centre are odd, torchvision rounds them to even, and Hugging Face down.
  std::optional<bool> round_margins;

  // For where the model leaves the sides free: a height and a width, or else bounds that keep the proportions.
  std::vector<int64_t> size;
  std::optional<int64_t> shortest_side;
  std::optional<int64_t> longest_side;
  std::optional<int64_t> side_multiple;

  bool linear_light = false;  // Only from an exporter's metadata.

  bool states_normalization() const { return normalization || !mean.empty() || !deviation.empty(); }
};

}  // namespace edgeinfer
