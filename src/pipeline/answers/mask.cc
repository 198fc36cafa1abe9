#include "pipeline/answers/mask.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/parse.h"
#include "pipeline/answers/class_filter.h"
#include "pipeline/answers/planes.h"

namespace edgeinfer {
namespace {

constexpr double kDefaultThreshold = 0.5;

std::string TakeThreshold(const Planes& planes, double threshold, std::span<int32_t> classes) {
  bool logits = false;
  for (size_t i = 0; i < classes.size() && !logits; ++i)
    logits = std::abs(planes.at(static_cast<int64_t>(i), 0) - 0.5) > 0.6;
  const double bound = logits ? std::log(threshold / (1 - threshold)) : threshold;
  int64_t pixel = 0;
  for (int32_t& index : classes) index = planes.at(pixel++, 0) > bound ? 1 : 0;
  return fmt::format("{} above {}", logits ? "logits whose probability is" : "values", threshold);
}

std::string TakeBest(const Planes& planes, std::span<int32_t> classes) {
  int64_t pixel = 0;
  for (int32_t& index : classes) {
    index = 0;
    double best = planes.at(pixel, 0);
    for (int32_t c = 1; c < planes.channels; ++c) {
      if (const double score = planes.at(pixel, c); score > best) std::tie(best, index) = std::pair(score, c);
    }
    ++pixel;
  }
  return fmt::format("the best of {} classes", planes.channels);
}

std::string TakeNumbers(const Planes& planes, std::span<int32_t> classes) {
  int64_t pixel = 0;
  for (int32_t& index : classes) index = static_cast<int32_t>(std::clamp(planes.at(pixel++, 0), 0.0, 1e9));
  return "class numbers";
}

std::vector<MaskPart> CountParts(const Planes& planes, std::span<const int32_t> classes, const Labels& names,
                                 const std::optional<Placement>& placement) {
  std::map<int32_t, int64_t> counts;
  int64_t total = 0;
  planes.ForEachSeen(placement, [&](int64_t pixel, Point /*centre*/) {
    ++counts[classes[static_cast<size_t>(pixel)]];
    ++total;
  });
  std::vector<MaskPart> parts;
  parts.reserve(counts.size());
  for (const auto& [index, count] : counts)
    parts.push_back({index, NameOfClass(names, index), static_cast<float>(count) / static_cast<float>(total)});
  std::stable_sort(parts.begin(), parts.end(), [](const MaskPart& a, const MaskPart& b) { return a.share > b.share; });
  return parts;
}

Labels NamesFor(const Planes& planes, bool numbered, Labels labels) {
  // The one class of a model has the number 1, since 0 is where it is not.
  if (numbered && labels.size() == 1 && Lowercase(labels[0]) != "background")
    labels.insert(labels.begin(), "background");
  if (numbered) return *ClassNames(labels, std::ssize(labels));
  const int64_t classes = std::max<int64_t>(planes.channels, 2);
  if (labels.empty() && classes > 2) return {};
  const size_t given = labels.size();
  if (labels.empty()) labels = {"foreground"};
  if (!ClassNames(labels, classes)) labels.insert(labels.begin(), "background");
  std::optional<Labels> names = ClassNames(labels, classes);
  Require(names.has_value(), "there are {} labels, but output '{}' ({}) has {} classes", given, planes.output->name,
          planes.output->tensor, classes);
  return std::move(*names);
}

}  // namespace

Mask DecodeMask(std::span<const NamedTensor> outputs, const Recipe& recipe, const std::optional<Placement>& placement) {
  const Planes planes = ChoosePlanes(outputs, placement);
  const bool numbered = planes.channels == 1 && !IsFloat(planes.output->tensor.dtype());
  Mask mask{Tensor(DType::kInt32, {planes.height, planes.width})};
  const std::span classes(mask.classes.data<int32_t>(), static_cast<size_t>(mask.classes.count()));
  const std::string how = numbered ? TakeNumbers(planes, classes)
                          : planes.channels == 1
                              ? TakeThreshold(planes, recipe.threshold.value_or(kDefaultThreshold), classes)
                              : TakeBest(planes, classes);
  mask.is_thresholded = !numbered && planes.channels == 1;
  mask.summary = fmt::format("{}x{} in '{}', {}", planes.width, planes.height, planes.output->name, how);
  const Labels names = NamesFor(planes, numbered, recipe.labels);
  mask.parts = CountParts(planes, classes, names, placement);
  const ClassFilter wanted(recipe.classes, names);
  std::erase_if(mask.parts, [&](const MaskPart& part) { return !wanted.Keeps(part.index); });
  if (!recipe.classes.empty())
    std::replace_if(
        classes.begin(), classes.end(), [&](int32_t index) { return !wanted.Keeps(index); }, 0);
  return mask;
}

}  // namespace edgeinfer
