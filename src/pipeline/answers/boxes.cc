#include "pipeline/answers/boxes.h"

#include <algorithm>
#include <cmath>

#include "pipeline/answers/box_layout.h"

namespace edgeinfer {
namespace {

constexpr int64_t kDefaultMostBoxes = 300;
constexpr double kDefaultOverlap = 0.45;
// Coordinates in shares of the input stray a little past 1. In pixels, hardly a box ends before 3.
constexpr double kLargestShare = 3;

double IntersectionOverUnion(const Rectangle& a, const Rectangle& b) {
  const double common = std::max(0.0, std::min(a.right, b.right) - std::max(a.left, b.left)) *
                        std::max(0.0, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  return common > 0 ? common / (a.width() * a.height() + b.width() * b.height() - common) : 0;
}

bool AreShares(const std::vector<Box>& boxes) {
  return std::all_of(boxes.begin(), boxes.end(),
                     [](const Box& box) { return std::max(box.place.right, box.place.bottom) <= kLargestShare; });
}

Rectangle OnPicture(const Rectangle& box, bool in_shares, const Placement& placement) {
  const Rectangle& covered = placement.covered;
  const double across = covered.width() / (in_shares ? 1 : static_cast<double>(placement.input_width));
  const double down = covered.height() / (in_shares ? 1 : static_cast<double>(placement.input_height));
  const auto x = [&](double value) {
    return std::clamp(covered.left + value * across, placement.seen.left, placement.seen.right);
  };
  const auto y = [&](double value) {
    return std::clamp(covered.top + value * down, placement.seen.top, placement.seen.bottom);
  };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

}  // namespace

Detections DecodeBoxes(std::span<const NamedTensor> outputs, const Recipe& recipe,
                       const std::optional<Placement>& placement) {
  Candidates candidates = FindCandidates(outputs, recipe);
  std::vector<Box>& all = candidates.boxes;
  std::erase_if(all, [](const Box& box) { return !std::isfinite(box.place.width() * box.place.height()); });
  std::stable_sort(all.begin(), all.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
  const double most_overlap = recipe.iou.value_or(candidates.suppressed ? 1 : kDefaultOverlap);
  const bool in_shares = AreShares(all);

  Detections result{
      {}, fmt::format("{}; scores above {}, overlap up to {}", candidates.layout, candidates.threshold, most_overlap)};
  std::vector<Box> kept;
  for (const Box& box : all) {
    if (std::ssize(result.boxes) == recipe.top.value_or(kDefaultMostBoxes)) break;
    const auto hides = [&](const Box& better) {
      return better.index == box.index && IntersectionOverUnion(better.place, box.place) > most_overlap;
    };
    const Rectangle place = placement ? OnPicture(box.place, in_shares, *placement) : box.place;
    if (place.width() <= 0 || place.height() <= 0 || std::any_of(kept.begin(), kept.end(), hides)) continue;
    kept.push_back(box);
    result.boxes.push_back({box.index, NameOfClass(candidates.names, box.index), box.score, place});
  }
  return result;
}

}  // namespace edgeinfer
