#include "pipeline/answers/boxes.h"

#include <algorithm>
#include <cmath>

#include "pipeline/answers/class_filter.h"
#include "pipeline/answers/detectors/candidates.h"

namespace edgeinfer {
namespace {

constexpr int64_t kDefaultMostBoxes = 300;
constexpr double kDefaultOverlap = 0.45;
// Coordinates in shares of the input stray a little past 1. In pixels, hardly a box ends before 3.
constexpr double kLargestShare = 3;

// Turned boxes are compared as the Gaussians that have their spread, as they are in training (ProbIoU).
double GaussianOverlap(const Candidate& a, const Candidate& b) {
  double xx = 0;
  double yy = 0;
  double xy = 0;
  double own_spreads = 1;
  for (const Candidate* box : {&a, &b}) {
    const double along = box->place.width() * box->place.width() / 12;
    const double across = box->place.height() * box->place.height() / 12;
    const double cosine = std::cos(*box->angle);
    const double sine = std::sin(*box->angle);
    xx += along * cosine * cosine + across * sine * sine;
    yy += along * sine * sine + across * cosine * cosine;
    xy += (along - across) * cosine * sine;
    own_spreads *= std::sqrt(along * across);
  }
  const double dx = (a.place.left + a.place.right - b.place.left - b.place.right) / 2;
  const double dy = (a.place.top + a.place.bottom - b.place.top - b.place.bottom) / 2;
  const double determinant = xx * yy - xy * xy;
  const double distance = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant / 4 +
                          std::log(determinant / (4 * own_spreads)) / 2;
  return 1 - std::sqrt(1 - std::exp(-std::max(distance, 0.0)));
}

std::vector<Point> CornersOf(const Candidate& box) {
  const Rectangle& place = box.place;
  if (!box.angle) return {{place.left, place.top}, {place.right, place.bottom}};
  std::vector<Point> corners;
  for (const auto& [along, across] : {std::pair(0.5, 0.5), {0.5, -0.5}, {-0.5, -0.5}, {-0.5, 0.5}}) {
    const double x = along * place.width();
    const double y = across * place.height();
    corners.push_back({(place.left + place.right) / 2 + x * std::cos(*box.angle) - y * std::sin(*box.angle),
                       (place.top + place.bottom) / 2 + x * std::sin(*box.angle) + y * std::cos(*box.angle)});
  }
  return corners;
}

bool IsEmpty(const Rectangle& box) { return box.width() <= 0 || box.height() <= 0; }

bool AreShares(const std::vector<Candidate>& boxes) {
  return std::all_of(boxes.begin(), boxes.end(),
                     [](const Candidate& box) { return std::max(box.place.right, box.place.bottom) <= kLargestShare; });
}

Point Within(const Rectangle& bounds, Point point) {
  return {std::clamp(point.x, bounds.left, bounds.right), std::clamp(point.y, bounds.top, bounds.bottom)};
}

// An upright box and its key points end where the picture does. The corners of a turned one may lie outside.
// `units` is the input's size in the candidate's coordinates.
Box Placed(const Candidate& candidate, InputSize units, const std::optional<Placement>& placement) {
  Box box{.index = candidate.index, .score = candidate.score, .keypoints = candidate.keypoints};
  std::vector<Point> corners = CornersOf(candidate);
  Rectangle& place = box.place = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (Point& corner : corners) {
    if (placement) corner = placement->OnPicture(corner, units);
    place = {std::min(place.left, corner.x), std::min(place.top, corner.y), std::max(place.right, corner.x),
             std::max(place.bottom, corner.y)};
  }
  if (placement) {
    const Rectangle& seen = placement->seen;
    place = {std::max(place.left, seen.left), std::max(place.top, seen.top), std::min(place.right, seen.right),
             std::min(place.bottom, seen.bottom)};
    for (Point& point : box.keypoints) point = Within(seen, placement->OnPicture(point, units));
  }
  if (candidate.angle) box.corners = std::move(corners);
  return box;
}

Candidates FindCandidates(const DetectorOutputs& detector) {
  if (std::optional<Candidates> found = FindInQueries(detector)) return std::move(*found);
  if (std::optional<Candidates> found = FindOnGrid(detector)) return std::move(*found);
  return FindInPlainRows(detector);
}

}  // namespace

double IntersectionOverUnion(const Rectangle& a, const Rectangle& b) {
  const double common = std::max(0.0, std::min(a.right, b.right) - std::max(a.left, b.left)) *
                        std::max(0.0, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  return common > 0 ? common / (a.width() * a.height() + b.width() * b.height() - common) : 0;
}

Detections DecodeBoxes(std::span<const NamedTensor> outputs, const Recipe& recipe, InputSize input,
                       const std::optional<Placement>& placement) {
  Candidates candidates = FindCandidates({outputs, recipe, input});
  const ClassFilter wanted(recipe.classes, candidates.names);
  std::vector<Candidate>& all = candidates.boxes;
  std::erase_if(all, [](const Candidate& box) {
    return !std::isfinite(box.place.width() * box.place.height() + box.angle.value_or(0));
  });
  std::stable_sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) { return a.score > b.score; });
  const double most_overlap = recipe.iou.value_or(candidates.suppressed ? 1 : kDefaultOverlap);
  const bool in_shares =
      candidates.units == BoxUnits::kUnknown ? AreShares(all) : candidates.units == BoxUnits::kShares;
  const InputSize units = in_shares ? InputSize{1, 1} : input;
  candidates.parts.mask = candidates.parts.mask && input.width > 0 && input.height > 0;

  Detections result{
      {},
      candidates.parts,
      candidates.threshold,
      fmt::format("{}; scores above {}, overlap up to {}", candidates.layout, candidates.threshold, most_overlap)};
  std::vector<const Candidate*> kept;
  for (const Candidate& candidate : all) {
    if (std::ssize(result.boxes) == recipe.top.value_or(kDefaultMostBoxes)) break;
    const auto hides = [&](const Candidate* better) {
      return better->index == candidate.index &&
             (candidate.angle ? GaussianOverlap(*better, candidate)
                              : IntersectionOverUnion(better->place, candidate.place)) > most_overlap;
    };
    if (IsEmpty(candidate.place) || !wanted.Keeps(candidate.index)) continue;
    if (std::any_of(kept.begin(), kept.end(), hides)) {
      if (candidate.angle) kept.push_back(&candidate);  // In Ultralytics, a hidden turned box still hides others.
      continue;
    }
    Box box = Placed(candidate, units, placement);
    if (IsEmpty(box.place)) continue;
    Require(candidates.names.empty() || box.index < std::ssize(candidates.names) || recipe.version == 1,
            "it found class {}, but there are only {} labels; give the model's own", box.index,
            candidates.names.size());
    box.label = NameOfClass(candidates.names, box.index);
    if (candidates.parts.mask) {
      const Placement own = Placement::Identity(input);
      const Point first = own.OnPicture({candidate.place.left, candidate.place.top}, units);
      const Point last = own.OnPicture({candidate.place.right, candidate.place.bottom}, units);
      box.mask = MakeInstanceMask(*candidates.prototypes, candidate.mask_weights, {first.x, first.y, last.x, last.y},
                                  placement.value_or(own));
    }
    kept.push_back(&candidate);
    result.boxes.push_back(std::move(box));
  }
  return result;
}

}  // namespace edgeinfer
