// What a model needs around it, from a file to an answer. docs/answers.md describes the stored form.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/inputs/picture_preparation.h"
#include "pipeline/recipe/labels.h"

namespace edgeinfer {

inline constexpr std::string_view kRecipeKey = "edgeinfer.recipe";
inline constexpr int64_t kRecipeVersion = 1;

enum class Decoding { kBoxes, kYolov5, kYolov8, kYolov10, kCtc, kMask };

// As flags and recipes spell the enumerators, in their order.
inline constexpr std::array<std::string_view, 4> kNormalizationNames = {"imagenet", "unit", "signed", "raw"};
inline constexpr std::array<std::string_view, 3> kFitNames = {"stretch", "crop", "letterbox"};
inline constexpr std::array<std::string_view, 6> kDecodingNames = {"boxes",   "yolov5", "yolov8",
                                                                   "yolov10", "ctc",    "mask"};

// Each member is a flag, and is empty where that is not given.
struct Recipe {
  PictureRecipe picture;

  std::optional<int64_t> rate;
  std::optional<int64_t> window;
  std::optional<int64_t> hop;
  std::vector<std::string> state;   // OUTPUT=INPUT
  std::vector<std::string> inputs;  // NAME=NUMBER
  std::vector<std::string> columns;

  Labels labels;
  std::optional<int64_t> top;
  std::optional<Decoding> decode;
  std::optional<double> threshold;
  std::optional<double> iou;

  // Only from an exporter's metadata: key points or mask weights follow a box's scores.
  bool boxes_have_extras = false;
};

// Fails, naming the flag, on a value that no model could use.
void CheckRecipe(const Recipe& recipe);

// `over` wins where both have a flag. The normalization, mean and deviation count as one.
Recipe Combined(Recipe under, const Recipe& over);

bool HasFlags(const Recipe& recipe);

std::string EncodeRecipe(const Recipe& recipe);
Recipe DecodeRecipe(ByteSpan bytes);

}  // namespace edgeinfer
