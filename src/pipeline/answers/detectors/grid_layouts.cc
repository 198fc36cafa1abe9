// Detectors whose outputs have a row for each cell of a grid, and give a box relative to its cell. Most have a grid for
// each of several strides, the finest first, and list each grid row by row.
#include <algorithm>

#include "base/checked.h"
#include "pipeline/answers/detectors/rows.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Each is what the model's own demo uses.
constexpr double kYoloxThreshold = 0.3;
constexpr double kNanoDetThreshold = 0.35;
constexpr double kFastestDetThreshold = 0.65;
constexpr double kYuNetThreshold = 0.9;

constexpr int64_t kFinestStride = 8;
// NanoDet gives the distance to each of a box's four edges as logits over 0 to 7 strides.
constexpr int64_t kDistanceBins = 8;
constexpr int64_t kDistanceColumns = 4 * kDistanceBins;

struct Grid {
  Grid(InputSize input, int64_t stride)
      : stride(static_cast<double>(stride)),
        columns(CeilDiv(input.width, stride)),
        cells(columns * CeilDiv(input.height, stride)) {}

  // Of a place given in cells from the top left corner of `cell`.
  Point InPixels(int64_t cell, double x, double y) const {
    const int64_t row = cell / columns;
    return {(static_cast<double>(cell % columns) + x) * stride, (static_cast<double>(row) + y) * stride};
  }

  // From an offset of the centre and the logarithm of the size, both in cells.
  Rectangle BoxOf(int64_t cell, const Rows& rows, int64_t row) const {
    const Point centre = InPixels(cell, rows.at(row, 0), rows.at(row, 1));
    return AroundCentre(centre.x, centre.y, std::exp(rows.at(row, 2)) * stride, std::exp(rows.at(row, 3)) * stride);
  }

  double stride;
  int64_t columns;
  int64_t cells;
};

// The three or four grids that have `cells` cells together, or none.
std::vector<Grid> GridsOf(int64_t cells, InputSize input) {
  std::vector<Grid> grids;
  for (int64_t stride = kFinestStride; cells > 0 && grids.size() < 4; stride *= 2)
    cells -= grids.emplace_back(input, stride).cells;
  if (cells != 0 || grids.size() < 3) grids.clear();
  return grids;
}

// The only output, if it has a row for each cell of such grids.
std::optional<Rows> RowsOverGrids(const DetectorOutputs& detector) {
  if (detector.outputs.size() != 1 || !IsMatrix(detector.outputs[0].tensor)) return std::nullopt;
  const Rows rows = RowsOf(detector.outputs[0], false);
  return GridsOf(rows.count, detector.input).empty() ? std::nullopt : std::optional(rows);
}

// A decoded centre grows from the left half of the grid to the right, by half of the input's width. An offset does not.
bool HoldsOffsets(const Rows& rows, const Grid& grid) {
  double growth = 0;
  for (int64_t cell = 0; cell < grid.cells; ++cell) {
    const int64_t column = cell % grid.columns;
    if (column < grid.columns / 2) growth += rows.at(cell + grid.columns / 2, 0) - rows.at(cell, 0);
  }
  constexpr double kLeastGrowthOfShares = 0.25;
  return growth < kLeastGrowthOfShares * static_cast<double>(grid.cells) / 2;
}

Candidates NoneYet(const char* layout, int64_t classes, const NamedTensor& scores, double usual_threshold,
                   const Recipe& recipe) {
  return {.names = NamesFor(recipe, classes, scores),
          .layout = fmt::format("{} layout, {} class(es)", layout, classes),
          .threshold = recipe.threshold.value_or(usual_threshold),
          .units = BoxUnits::kPixels};
}

// Each row has an offset, a size, the chance of any object, and a score per class. An export may also have decoded the
// first four, which makes it YOLOv5's layout.
std::optional<Candidates> FromYolox(const DetectorOutputs& detector, bool named) {
  constexpr int64_t kFirstClass = 5;
  const std::optional<Rows> rows = RowsOverGrids(detector);
  if (!rows || rows->width <= kFirstClass) return std::nullopt;
  const std::vector<Grid> grids = GridsOf(rows->count, detector.input);
  const int64_t classes = rows->width - kFirstClass;
  // Offsets and logarithms are small, and some are negative.
  const auto looks_raw = [&] {
    constexpr double kLargestRawValue = 12;
    double least = 0;
    double most = 0;
    for (int64_t i = 0; i < 4 * rows->count; ++i) {
      least = std::min(least, rows->at(i / 4, i % 4));
      most = std::max(most, rows->at(i / 4, i % 4));
    }
    return most < kLargestRawValue && (named || least < 0 || most > 1 + kScoreSlack);
  };
  const bool raw = looks_raw() && HoldsOffsets(*rows, grids[0]);
  if (!raw && !named) return std::nullopt;
  Candidates found = NoneYet("yolox", classes, rows->output, kYoloxThreshold, detector.recipe);
  if (!raw) found.units = BoxUnits::kUnknown;
  int64_t row = 0;
  for (const Grid& grid : grids) {
    for (int64_t cell = 0; cell < grid.cells; ++cell, ++row) {
      const double objectness = rows->Score(row, 4);
      if (!(objectness > found.threshold)) continue;
      Candidate box = rows->Best(row, kFirstClass, classes);
      box.score *= static_cast<float>(objectness);
      box.place = raw ? grid.BoxOf(cell, *rows, row) : rows->AroundCentre(row);
      if (box.score > found.threshold) found.boxes.push_back(std::move(box));
    }
  }
  return found;
}

// In cells: the mean of the bins, weighted by the softmax of their logits.
double ExpectedDistance(const Rows& rows, int64_t row, int64_t first) {
  double largest = rows.at(row, first);
  for (int64_t bin = 1; bin < kDistanceBins; ++bin) largest = std::max(largest, rows.at(row, first + bin));
  double total = 0;
  double weighted = 0;
  for (int64_t bin = 0; bin < kDistanceBins; ++bin) {
    const double weight = std::exp(rows.at(row, first + bin) - largest);
    total += weight;
    weighted += weight * static_cast<double>(bin);
  }
  return weighted / total;
}

// One grid of NanoDet. Its scores are the first columns of `scores`, and its distances the last of `distances`.
struct NanoDetLevel {
  Grid grid;
  Rows scores;
  Rows distances;
  int64_t first_row;
};

// One output holds every grid, or else each grid has one for its scores and one for its distances.
std::vector<NanoDetLevel> NanoDetLevels(const DetectorOutputs& detector) {
  std::vector<NanoDetLevel> levels;
  if (const std::optional<Rows> rows = RowsOverGrids(detector); rows && rows->width > kDistanceColumns) {
    int64_t row = 0;
    for (const Grid& grid : GridsOf(rows->count, detector.input))
      levels.push_back({grid, *rows, *rows, std::exchange(row, row + grid.cells)});
    return levels;
  }
  if (detector.outputs.size() != 6 && detector.outputs.size() != 8) return {};
  for (int64_t stride = kFinestStride; 2 * levels.size() < detector.outputs.size(); stride *= 2) {
    const Grid grid(detector.input, stride);
    std::vector<Rows> pair;
    for (const NamedTensor& output : detector.outputs) {
      if (IsMatrix(output.tensor) && FromEnd(output.tensor, 2) == grid.cells) pair.push_back(RowsOf(output, false));
    }
    if (pair.size() != 2) return {};
    const size_t distances = pair[1].width == kDistanceColumns ? 1 : 0;
    if (pair[distances].width != kDistanceColumns ||
        (!levels.empty() && pair[1 - distances].width != levels[0].scores.width))
      return {};
    levels.push_back({grid, pair[1 - distances], pair[distances], 0});
  }
  return levels;
}

std::optional<Candidates> FromNanoDet(const DetectorOutputs& detector, bool named) {
  const std::vector<NanoDetLevel> levels = NanoDetLevels(detector);
  if (levels.empty()) return std::nullopt;
  const Rows& finest = levels[0].scores;
  const bool joined = detector.outputs.size() == 1;
  const int64_t classes = finest.width - (joined ? kDistanceColumns : 0);
  if (!named && joined && (!finest.AreScores(0, classes) || finest.AreScores(classes, kDistanceColumns)))
    return std::nullopt;
  Candidates found = NoneYet("nanodet", classes, finest.output, kNanoDetThreshold, detector.recipe);
  // NanoDet-Plus has four grids, and measures from a cell's corner. The first NanoDet has three, and does from its
  // centre.
  const double origin = levels.size() == 4 ? 0 : 0.5;
  for (const NanoDetLevel& level : levels) {
    for (int64_t cell = 0; cell < level.grid.cells; ++cell) {
      const int64_t row = level.first_row + cell;
      Candidate box = level.scores.Best(row, 0, classes);
      if (!(box.score > found.threshold)) continue;
      const auto edge = [&](int64_t side) {
        return ExpectedDistance(level.distances, row, level.distances.width - kDistanceColumns + side * kDistanceBins);
      };
      const Point first = level.grid.InPixels(cell, origin - edge(0), origin - edge(1));
      const Point last = level.grid.InPixels(cell, origin + edge(2), origin + edge(3));
      box.place = {first.x, first.y, last.x, last.y};
      found.boxes.push_back(std::move(box));
    }
  }
  return found;
}

// One grid, as [1, channels, rows, columns]: the chance of any object, an offset, a size, and a softmax over the
// classes.
std::optional<Candidates> FromFastestDet(const DetectorOutputs& detector, bool named) {
  constexpr int64_t kFirstClass = 5;
  constexpr double kWeightOfObjectness = 0.6;
  if (detector.outputs.size() != 1) return std::nullopt;
  const Tensor& map = detector.outputs[0].tensor;
  if (!kNumbers.contains(map.dtype()) || map.rank() != 4 || map.dim(0) != 1 || map.dim(1) <= kFirstClass)
    return std::nullopt;
  const Rows rows{detector.outputs[0], map.dim(2) * map.dim(3), map.dim(1), /*transposed=*/true};
  const int64_t classes = rows.width - kFirstClass;
  if (!named && !(rows.AreScores(0, 1) && rows.SumToOne(kFirstClass, classes))) return std::nullopt;
  Candidates found = NoneYet("fastestdet", classes, rows.output, kFastestDetThreshold, detector.recipe);
  found.units = BoxUnits::kShares;
  for (int64_t cell = 0; cell < rows.count; ++cell) {
    Candidate box = rows.Best(cell, kFirstClass, classes);
    box.score = static_cast<float>(std::pow(rows.Score(cell, 0), kWeightOfObjectness) *
                                   std::pow(box.score, 1 - kWeightOfObjectness));
    if (!(box.score > found.threshold)) continue;
    const auto share = [&](int64_t index, int64_t column, int64_t size) {
      return (static_cast<double>(index) + std::tanh(rows.at(cell, column))) / static_cast<double>(size);
    };
    box.place = AroundCentre(share(cell % map.dim(3), 1, map.dim(3)), share(cell / map.dim(3), 2, map.dim(2)),
                             Sigmoid(rows.at(cell, 3)), Sigmoid(rows.at(cell, 4)));
    found.boxes.push_back(std::move(box));
  }
  return found;
}

// Each of three grids has four outputs, named after their stride: cls_8, obj_8, bbox_8 and kps_8.
std::optional<Candidates> FromYuNet(const DetectorOutputs& detector, bool /*named*/) {
  constexpr int64_t kLandmarks = 5;
  constexpr int64_t kCoarsestStride = 32;
  std::optional<Candidates> found;
  for (int64_t stride = kFinestStride; stride <= kCoarsestStride; stride *= 2) {
    const Grid grid(detector.input, stride);
    const auto find = [&](const char* role, int64_t width) -> std::optional<Rows> {
      for (const NamedTensor& output : detector.outputs) {
        if (output.name == fmt::format("{}_{}", role, stride) && IsMatrix(output.tensor) &&
            FromEnd(output.tensor, 2) == grid.cells && FromEnd(output.tensor, 1) == width)
          return RowsOf(output, false);
      }
      return std::nullopt;
    };
    const std::optional<Rows> face = find("cls", 1);
    const std::optional<Rows> object = find("obj", 1);
    const std::optional<Rows> places = find("bbox", 4);
    const std::optional<Rows> landmarks = find("kps", 2 * kLandmarks);
    if (!face || !object || !places || !landmarks) return std::nullopt;
    if (!found) found = NoneYet("yunet", 1, face->output, kYuNetThreshold, detector.recipe);
    for (int64_t cell = 0; cell < grid.cells; ++cell) {
      const auto score = static_cast<float>(
          std::sqrt(std::clamp(face->at(cell, 0), 0.0, 1.0) * std::clamp(object->at(cell, 0), 0.0, 1.0)));
      if (!(score > found->threshold)) continue;
      Candidate& box = found->boxes.emplace_back(Candidate{0, score, grid.BoxOf(cell, *places, cell)});
      for (int64_t k = 0; k < kLandmarks; ++k)
        box.keypoints.push_back(
            {grid.InPixels(cell, landmarks->at(cell, 2 * k), landmarks->at(cell, 2 * k + 1)), score});
    }
  }
  if (found->names.empty()) found->names = {"face"};
  found->parts.keypoints = kLandmarks;
  return found;
}

struct GridLayout {
  Decoding decoding;
  std::optional<Candidates> (*read)(const DetectorOutputs& detector, bool named);
  const char* outputs;
};

constexpr GridLayout kGridLayouts[] = {
    {Decoding::kYuNet, FromYuNet, "cls_8, obj_8, bbox_8 and kps_8, and the same for 16 and 32, with a row per cell"},
    {Decoding::kFastestDet, FromFastestDet, "one output of [1,5+classes,rows,columns]"},
    {Decoding::kNanoDet, FromNanoDet, "[1,cells,classes+32], or scores and distances for each stride"},
    {Decoding::kYolox, FromYolox, "one output of [1,cells,5+classes], for the strides 8, 16 and 32"}};

}  // namespace

std::optional<Candidates> FindOnGrid(const DetectorOutputs& detector) {
  const Recipe& recipe = detector.recipe;
  const bool may_choose = ChoosesAnyLayout(recipe) && recipe.head.kind == DetectorHead::kUnknown;
  for (const GridLayout& layout : kGridLayouts) {
    const bool named = recipe.decode == layout.decoding;
    if (!named && !may_choose) continue;
    if (std::optional<Candidates> found = layout.read(detector, named)) return found;
    Require(!named, "that layout has {}; but for an input of {}x{}, {}", layout.outputs, detector.input.width,
            detector.input.height, named ? ListOutputs(detector.outputs) : "");
  }
  return std::nullopt;
}

}  // namespace edgeinfer
