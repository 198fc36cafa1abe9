#include "pipeline/answers/mask.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/parse.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr double kDefaultThreshold = 0.5;

struct Planes {
  const NamedTensor* output;
  int64_t channels;
  int64_t height;
  int64_t width;
  bool channels_last;

  double at(int64_t pixel, int64_t channel) const {
    return output->tensor.Real(channels_last ? pixel * channels + channel : channel * height * width + pixel);
  }
};

// The two axes that have the input's proportions are the rows and columns.
std::optional<Planes> PlanesOf(const NamedTensor& output, const std::optional<Placement>& placement) {
  const Tensor& tensor = output.tensor;
  const size_t rank = tensor.rank();
  if (!kArithmetic.contains(tensor.dtype()) || rank < 2 || tensor.count() == 0) return std::nullopt;
  const int64_t a = rank > 2 ? tensor.dim(rank - 3) : 1;
  const int64_t b = tensor.dim(rank - 2);
  const int64_t c = tensor.dim(rank - 1);
  const auto distortion = [&](int64_t height, int64_t width) {
    const double wanted =
        placement ? static_cast<double>(placement->input_width) / static_cast<double>(placement->input_height) : 1;
    return std::abs(std::log(static_cast<double>(width) / static_cast<double>(height) / wanted));
  };
  const bool last = a > 1 && (c == 1 || (placement ? distortion(a, b) < distortion(b, c) : c < a));
  const Planes planes = last ? Planes{&output, c, a, b, true} : Planes{&output, a, b, c, false};
  const bool lies_on_input = !placement || distortion(planes.height, planes.width) < std::log(2.5);
  return lies_on_input && a * b * c == tensor.count() && planes.height > 1 && planes.width > 1 ? std::optional(planes)
                                                                                               : std::nullopt;
}

// Of several, one of a single channel is the finished mask.
Planes ChoosePlanes(std::span<const NamedTensor> outputs, const std::optional<Placement>& placement) {
  std::optional<Planes> chosen;
  for (const NamedTensor& output : outputs) {
    const std::optional<Planes> planes = PlanesOf(output, placement);
    if (planes && (!chosen || (planes->channels == 1 && chosen->channels > 1))) chosen = planes;
  }
  if (!chosen)
    Fail("a mask needs an output with rows and columns in the input's proportions, but {}", ListOutputs(outputs));
  return *chosen;
}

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

// Leaves out a letterbox's borders.
std::vector<MaskPart> CountParts(const Tensor& classes, const Labels& names,
                                 const std::optional<Placement>& placement) {
  const Placement where = placement.value_or(Placement{1, 1, {0, 0, 1, 1}, {0, 0, 1, 1}});
  const auto centre = [](int64_t i, int64_t size) {
    return (static_cast<double>(i) + 0.5) / static_cast<double>(size);
  };
  std::map<int32_t, int64_t> counts;
  int64_t total = 0;
  for (int64_t row = 0; row < classes.dim(0); ++row) {
    const double y = where.covered.top + centre(row, classes.dim(0)) * where.covered.height();
    for (int64_t column = 0; column < classes.dim(1); ++column) {
      const double x = where.covered.left + centre(column, classes.dim(1)) * where.covered.width();
      if (x < where.seen.left || x > where.seen.right || y < where.seen.top || y > where.seen.bottom) continue;
      ++counts[classes.data<int32_t>()[row * classes.dim(1) + column]];
      ++total;
    }
  }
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
  mask.parts = CountParts(mask.classes, NamesFor(planes, numbered, recipe.labels), placement);
  return mask;
}

}  // namespace edgeinfer
