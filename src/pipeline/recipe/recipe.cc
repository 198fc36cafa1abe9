#include "pipeline/recipe/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/parse.h"
#include "base/text.h"
#include "media/sound/sound.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

// Calls visit(key, member of each recipe...) for every stored member. The keys are frozen.
template <typename Visit, typename... Recipes>
void ForEachFlag(const Visit& visit, Recipes&... recipes) {
  visit("normalize", recipes.picture.normalization...);
  visit("mean", recipes.picture.mean...);
  visit("std", recipes.picture.deviation...);
  visit("bgr", recipes.picture.bgr...);
  visit("fit", recipes.picture.fit...);
  visit("crop", recipes.picture.crop...);
  visit("filter", recipes.picture.filter...);
  visit("crop_share", recipes.picture.crop_share...);
  visit("round_margins", recipes.picture.round_margins...);
  visit("size", recipes.picture.size...);
  visit("shortest_side", recipes.picture.shortest_side...);
  visit("longest_side", recipes.picture.longest_side...);
  visit("side_multiple", recipes.picture.side_multiple...);
  visit("rate", recipes.rate...);
  visit("window", recipes.window...);
  visit("hop", recipes.hop...);
  visit("state", recipes.state...);
  visit("inputs", recipes.inputs...);
  visit("columns", recipes.columns...);
  visit("top", recipes.top...);
  visit("probabilities", recipes.probabilities...);
  visit("classes", recipes.classes...);
  visit("decode", recipes.decode...);
  visit("threshold", recipes.threshold...);
  visit("iou", recipes.iou...);
  visit("labels", recipes.labels...);
}

template <typename T>
bool IsGiven(const std::optional<T>& value) {
  return value.has_value();
}
template <typename T>
bool IsGiven(const std::vector<T>& values) {
  return !values.empty();
}

std::span<const std::string_view> NamesOf(Normalization /*tag*/) { return kNormalizationNames; }
std::span<const std::string_view> NamesOf(Fit /*tag*/) { return kFitNames; }
std::span<const std::string_view> NamesOf(Filter /*tag*/) { return kFilterNames; }
std::span<const std::string_view> NamesOf(Decoding /*tag*/) { return kDecodingNames; }

template <typename T>
std::string Write(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return Json(NamesOf(value)[static_cast<size_t>(value)]).text();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Json(value).text();
  } else {
    return fmt::format("{}", value);
  }
}

template <typename T>
std::string Write(const std::optional<T>& value) {
  return Write(*value);
}

template <typename T>
std::string Write(const std::vector<T>& values) {
  std::string text;
  for (const T& value : values) text += (text.empty() ? "" : ", ") + Write(value);
  return "[" + text + "]";
}

template <typename T>
void Read(const JsonValue& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const std::span<const std::string_view> names = NamesOf(value);
    const auto found = std::find(names.begin(), names.end(), json.text);
    if (found == names.end()) Fail("it must be one of {}", Join(names, ", "));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_same_v<T, std::string>) {
    Require(json.kind == JsonValue::kString, "it must hold strings");
    value = json.text;
  } else if constexpr (std::is_same_v<T, bool>) {
    Require(json.kind == JsonValue::kBool, "it must be true or false");
    value = json.text == "true";
  } else {
    const std::optional<T> number = ParseNumber<T>(json.text);
    Require(json.kind == JsonValue::kNumber && number, "it needs a {}number", std::is_integral_v<T> ? "whole " : "");
    value = *number;
  }
}

template <typename T>
void Read(const JsonValue& json, std::optional<T>& value) {
  Read(json, value.emplace());
}

template <typename T>
void Read(const JsonValue& json, std::vector<T>& values) {
  Require(json.kind == JsonValue::kList, "it must be a list");
  for (const JsonValue& item : json.items) Read(item, values.emplace_back());
}

template <typename T>
void CheckRange(const char* flag, const std::optional<T>& value, T least, T most) {
  if (value)
    Require(*value >= least && *value <= most, "--{} must lie between {} and {}, but is {}", flag, least, most, *value);
}

}  // namespace

void CheckRecipe(const Recipe& recipe) {
  constexpr int64_t kLargestCount = 1'000'000'000;
  const PictureRecipe& picture = recipe.picture;
  for (const std::vector<double>* values : {&picture.mean, &picture.deviation}) {
    Require(values->size() != 2 && values->size() <= 3 &&
                std::all_of(values->begin(), values->end(), [](double value) { return std::isfinite(value); }),
            "--mean and --std take one number or three, such as 0.5,0.5,0.5");
  }
  Require(std::count(picture.deviation.begin(), picture.deviation.end(), 0) == 0, "--std must not be 0");
  const std::vector<int64_t>& crop = picture.crop;
  Require(crop.empty() || (crop.size() == 4 && crop[0] >= 0 && crop[1] >= 0 && crop[0] < crop[2] && crop[1] < crop[3]),
          "--crop takes LEFT,TOP,RIGHT,BOTTOM in pixels, such as 0,0,320,240");
  CheckRange("crop-share", picture.crop_share, 0.01, 1.0);
  Require(!picture.crop_share || (picture.fit != Fit::kLetterbox && picture.fit != Fit::kPad),
          "--crop-share goes only with --fit crop or stretch");
  Require(picture.size.empty() || picture.size.size() == 2, "a size is a height and a width");
  if (!picture.size.empty()) CheckPictureSize(picture.size[1], picture.size[0]);
  for (const auto& side : {picture.shortest_side, picture.longest_side, picture.side_multiple})
    CheckPictureSize(side.value_or(1), 1);
  CheckRange("rate", recipe.rate, kLowestRate, kHighestRate);
  CheckRange<int64_t>("window", recipe.window, 1, kLargestCount);
  CheckRange<int64_t>("hop", recipe.hop, 1, kLargestCount);
  CheckRange<int64_t>("top", recipe.top, 1, kLargestCount);
  CheckRange("threshold", recipe.threshold, 0.0, 1.0);
  CheckRange("iou", recipe.iou, 0.0, 1.0);
  for (const std::string& pair : recipe.state)
    Require(pair.find('=') != std::string::npos, "--state takes OUTPUT=INPUT, not {}", Quoted(pair));
}

Recipe Combined(Recipe under, const Recipe& over) {
  under.version = std::min(under.version, over.version);
  if (over.picture.fit) under.picture.crop_share.reset();
  if (over.picture.crop_share && under.picture.fit != Fit::kStretch) under.picture.fit.reset();
  if (over.picture.states_normalization()) {
    under.picture.normalization.reset();
    under.picture.mean.clear();
    under.picture.deviation.clear();
  }
  ForEachFlag(
      [](std::string_view /*key*/, auto& mine, const auto& theirs) {
        if (IsGiven(theirs)) mine = theirs;
      },
      under, over);
  return under;
}

bool HasFlags(const Recipe& recipe) {
  bool any = false;
  ForEachFlag([&](std::string_view /*key*/, const auto& member) { any = any || IsGiven(member); }, recipe);
  return any;
}

std::string EncodeRecipe(const Recipe& recipe) {
  std::string text = fmt::format("{{\"version\": {}", kRecipeVersion);
  ForEachFlag(
      [&](std::string_view key, const auto& member) {
        if (IsGiven(member)) text += fmt::format(", \"{}\": {}", key, Write(member));
      },
      recipe);
  return text + "}";
}

Recipe DecodeRecipe(ByteSpan bytes) {
  const JsonValue document = ParseJson(AsText(bytes));
  const JsonValue* version = document.Find("version");
  Require(version != nullptr && version->kind == JsonValue::kNumber,
          "it must be a JSON object with a \"version\" number");
  Recipe recipe{.version = ParseNumber<int64_t>(version->text).value_or(0)};
  Require(recipe.version >= 1 && recipe.version <= kRecipeVersion,
          "it has version {}, but this edgeinfer reads up to version {}; update edgeinfer", version->text,
          kRecipeVersion);
  for (size_t i = 0; i < document.keys.size(); ++i) {
    // Passing over a key would give a wrong answer without a word.
    bool known = document.keys[i] == "version";
    InContext([&] { return Quoted(document.keys[i]); },
              [&] {
                ForEachFlag(
                    [&](std::string_view key, auto& member) {
                      if (key != document.keys[i]) return;
                      known = true;
                      Read(document.items[i], member);
                    },
                    recipe);
                Require(known, "there is no such key");
              });
  }
  CheckRecipe(recipe);
  return recipe;
}

}  // namespace edgeinfer
