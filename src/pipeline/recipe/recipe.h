// What a model needs around it, from a file to an answer. docs/recipes.md describes the stored form.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/recipe/labels.h"
#include "pipeline/recipe/picture_recipe.h"

namespace edgeinfer {

inline constexpr std::string_view kRecipeKey = "edgeinfer.recipe";
inline constexpr int64_t kRecipeVersion = 2;

enum class Decoding {
  kBoxes,
  kYolov5,
  kYolov8,
  kYolov10,
  kYolox,
  kNanoDet,
  kFastestDet,
  kYuNet,
  kDetr,
  kRtDetr,
  kCtc,
  kMask,
  kDepth
};

// As flags and recipes spell the enumerators, in their order.
inline constexpr std::array<std::string_view, 5> kNormalizationNames = {"imagenet", "unit", "signed", "raw", "by-type"};
inline constexpr size_t kNormalizationPresets = 4;  // Those that --normalize offers.
inline constexpr std::array<std::string_view, 4> kFitNames = {"stretch", "crop", "letterbox", "pad"};
inline constexpr std::array<std::string_view, 4> kFilterNames = {"nearest", "bilinear", "bicubic", "lanczos"};
inline constexpr std::array<std::string_view, 13> kDecodingNames = {
    "boxes", "yolov5", "yolov8", "yolov10", "yolox", "nanodet", "fastestdet",
    "yunet", "detr",   "rtdetr", "ctc",     "mask",  "depth"};

// What an exporter's metadata says about the rows of a detector's output.
struct DetectorHead {
  enum Kind {
    kUnknown,
    kYolo,     // Key points or mask weights may follow a box's scores.
    kTurned,   // An angle follows them, and finished rows too hold a centre and a size.
    kQueries,  // RT-DETR: rows hold a centre and a size, and need no suppression.
  };
  Kind kind = kUnknown;
  int64_t class_count = 0;
  int64_t keypoints = 0;
  int64_t keypoint_width = 0;  // x, y, and perhaps a score.
};

// Each stored member is a flag or comes from the files beside the model, and is empty where that is not given.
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
  std::optional<bool> probabilities;
  std::vector<std::string> classes;
  std::optional<Decoding> decode;
  std::optional<double> threshold;
  std::optional<double> iou;

  DetectorHead head;
  int64_t version = kRecipeVersion;  // Of the stored recipe that it rests on.
};

// Fails, naming the flag, on a value that no model could use.
void CheckRecipe(const Recipe& recipe);

// `over` wins where both have a flag. The normalization, mean and deviation count as one, and a fit replaces
// the crop share too.
Recipe Combined(Recipe under, const Recipe& over);

bool HasFlags(const Recipe& recipe);

std::string EncodeRecipe(const Recipe& recipe);
Recipe DecodeRecipe(ByteSpan bytes);

}  // namespace edgeinfer
