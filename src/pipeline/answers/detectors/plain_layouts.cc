// Outputs that hold each box's place as it is: YOLO's rows, and corners with their scores in another output.
#include <algorithm>
#include <cmath>

#include "base/parse.h"
#include "media/text/text_file.h"
#include "pipeline/answers/detectors/rows.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Each is what such models are published with.
constexpr double kYoloThreshold = 0.25;
constexpr double kSeparateThreshold = 0.5;
// Four numbers for the place, a score and a class.
constexpr int64_t kFinishedWidth = 6;

bool AreCorners(const Rectangle& box) { return !(box.width() < 0 || box.height() < 0); }

// For outputs that hold class numbers, and so do not say how many there are. A title would shift every name.
Labels AnyNames(const Recipe& recipe) {
  constexpr std::string_view kTitles[] = {"name", "names", "label", "labels", "class", "classes", "class_name"};
  if (recipe.labels.empty()) return {};
  const int64_t count = recipe.head.class_count > 0 ? recipe.head.class_count : std::ssize(recipe.labels);
  std::optional<Labels> names = ClassNames(recipe.labels, count);
  Require(names.has_value(), "there are {} labels, but the model's metadata names {} classes", recipe.labels.size(),
          count);
  const std::string first = Lowercase(names->front());
  Require(
      recipe.head.class_count > 0 || recipe.version == 1 ||
          (!first.starts_with("# ") && std::find(std::begin(kTitles), std::end(kTitles), first) == std::end(kTitles)),
      "the first label, {}, may be a title; delete that line, or if it is a class, rename it", Quoted(names->front()));
  return std::move(*names);
}

int64_t ClassNumber(double value) {
  return value >= 0 && value < 1e9 && value == std::floor(value) ? static_cast<int64_t>(value) : -1;
}

// What follows the scores in a YOLO's rows: an angle, key points, or a weight for each prototype of the masks.
struct RowTail {
  // A segmenting YOLO has a second output, [1, prototypes, height, width].
  RowTail(std::span<const NamedTensor> outputs, const DetectorHead& head)
      : parts{head.kind == DetectorHead::kTurned, head.keypoints,
              outputs.size() == 2 && outputs[1].tensor.rank() == 4 && outputs[1].tensor.count() > 0 &&
                  kNumbers.contains(outputs[1].tensor.dtype())},
        point_width(head.keypoint_width),
        prototypes(parts.mask ? &outputs[1].tensor : nullptr) {}

  int64_t width() const { return (parts.corners ? 1 : 0) + parts.keypoints * point_width + weights(); }
  int64_t weights() const { return parts.mask ? prototypes->dim(1) : 0; }

  void Add(Candidate box, const Rows& rows, int64_t row, Candidates& found) const {
    int64_t at = rows.width - width();
    if (parts.corners) box.angle = rows.at(row, at++);
    for (int64_t k = 0; k < parts.keypoints; ++k, at += point_width) {
      box.keypoints.push_back(
          {{rows.at(row, at), rows.at(row, at + 1)}, point_width > 2 ? static_cast<float>(rows.at(row, at + 2)) : 1});
    }
    for (; at < rows.width; ++at) box.mask_weights.push_back(static_cast<float>(rows.at(row, at)));
    found.boxes.push_back(std::move(box));
  }

  BoxParts parts;
  int64_t point_width;
  const Tensor* prototypes;
};

// Such rows have the shape of YOLOv5's for one class, so their values decide.
bool AreFinishedRows(const Rows& rows, bool centred) {
  for (int64_t row = 0; rows.width == kFinishedWidth && row < rows.count; ++row) {
    if (ClassNumber(rows.at(row, 5)) < 0 || (!centred && rows.at(row, 4) > 0 && !AreCorners(rows.Corners(row))))
      return false;
  }
  return rows.width == kFinishedWidth;
}

Candidates FromFinishedRows(const Rows& rows, const RowTail& tail, const Recipe& recipe) {
  const DetectorHead::Kind head = recipe.head.kind;
  const bool centred = head == DetectorHead::kTurned || head == DetectorHead::kQueries;
  Require(rows.width == kFinishedWidth + tail.width() ||
              (rows.width > kFinishedWidth + tail.width() && head == DetectorHead::kYolo),
          "output '{}' ({}) should have rows of 4 corners, a score and a class", rows.output.name, rows.output.tensor);
  Candidates found{{},
                   AnyNames(recipe),
                   centred ? "centre, size, score and class" : "yolov10 layout",
                   recipe.threshold.value_or(kYoloThreshold),
                   /*suppressed=*/true};
  for (int64_t row = 0; row < rows.count; ++row) {
    const double score = rows.Score(row, 4);
    if (!(score > found.threshold)) continue;
    const int64_t index = ClassNumber(rows.at(row, 5));
    Require(index >= 0, "output '{}' has {:.4g} where a class number should be; name another layout", rows.output.name,
            rows.at(row, 5));
    tail.Add({index, static_cast<float>(score), centred ? rows.AroundCentre(row) : rows.Corners(row)}, rows, row,
             found);
  }
  return found;
}

struct ScoredRows {
  Candidates found;  // Without names, which must not decide how the rows are read.
  int64_t classes;
};

// Centre, size, for YOLOv5 the chance of any object, a score per class, and the tail.
ScoredRows FromYoloRows(const Rows& rows, bool has_objectness, const RowTail& tail, const Recipe& recipe) {
  const DetectorHead& head = recipe.head;
  const int64_t first = has_objectness ? 5 : 4;
  const int64_t classes = head.kind == DetectorHead::kUnknown ? rows.width - first - tail.width() : head.class_count;
  Require(classes >= 1 && first + classes + tail.width() <= rows.width,
          "output '{}' ({}) is too small to hold boxes and scores", rows.output.name, rows.output.tensor);
  Candidates found{{},
                   {},
                   fmt::format("{} layout, {} class(es)", has_objectness ? "yolov5" : "yolov8", classes),
                   recipe.threshold.value_or(kYoloThreshold),
                   /*suppressed=*/head.kind == DetectorHead::kQueries};
  for (int64_t row = 0; row < rows.count; ++row) {
    const double objectness = has_objectness ? rows.Score(row, 4) : 1;
    if (has_objectness && !(objectness > found.threshold)) continue;
    Candidate box = rows.Best(row, first, classes);
    box.score *= static_cast<float>(objectness);
    if (!(box.score > found.threshold)) continue;
    box.place = rows.AroundCentre(row);
    tail.Add(std::move(box), rows, row, found);
  }
  return {std::move(found), classes};
}

// A named layout lies as it is published, and any other has more boxes than values for each. The wrong way round,
// coordinates stand where scores should be.
ScoredRows FromYoloOutput(const NamedTensor& output, const RowTail& tail, const Recipe& recipe) {
  const int64_t extras = tail.width();
  const int64_t down = FromEnd(output.tensor, 2);
  const int64_t across = FromEnd(output.tensor, 1);
  // Only a recipe of version 1 lets the number of its labels choose.
  const auto fits = [&](int64_t width, int64_t first) {
    return recipe.version == 1 && !recipe.labels.empty() && ClassNames(recipe.labels, width - first - extras);
  };
  const auto read = [&](bool transposed) {
    const Rows rows = RowsOf(output, transposed);
    const bool by_shape = recipe.head.kind == DetectorHead::kUnknown
                              ? !fits(rows.width, 4) && (fits(rows.width, 5) || !transposed)
                              : recipe.head.kind == DetectorHead::kYolo && !transposed &&
                                    rows.width == 5 + recipe.head.class_count + extras;
    const bool has_objectness = recipe.decode == Decoding::kBoxes ? by_shape : recipe.decode == Decoding::kYolov5;
    return FromYoloRows(rows, has_objectness, tail, recipe);
  };
  if (recipe.head.kind == DetectorHead::kQueries) return read(false);
  const bool down_fits = fits(down, 4) || fits(down, 5);
  if (down_fits != (fits(across, 4) || fits(across, 5))) return read(down_fits);
  const bool likely = recipe.head.kind != DetectorHead::kUnknown ||
                      (recipe.decode == Decoding::kBoxes ? down < across : recipe.decode == Decoding::kYolov8);
  try {
    return read(likely);
  } catch (const Error& first) {
    try {
      return read(!likely);
    } catch (const Error&) {
      Fail("{}", first.what());
    }
  }
}

Candidates FromOneOutput(const NamedTensor& output, const RowTail& tail, const Recipe& recipe) {
  const Rows rows = RowsOf(output, false);
  if (recipe.decode == Decoding::kYolov10 ||
      (recipe.decode == Decoding::kBoxes && AreFinishedRows(rows, recipe.head.kind == DetectorHead::kQueries)))
    return FromFinishedRows(rows, tail, recipe);
  ScoredRows scored = FromYoloOutput(output, tail, recipe);
  scored.found.names =
      InContext([&] { return scored.found.layout; }, [&] { return NamesFor(recipe, scored.classes, output); });
  return std::move(scored.found);
}

bool IsBackground(const std::string& label) { return Lowercase(label).find("background") != std::string::npos; }

// The places of a layout whose scores are in another output.
struct SeparatePlaces {
  Rows corners;
  std::optional<Rows> landmarks;

  BoxParts parts() const { return {.keypoints = landmarks ? landmarks->width / 2 : 0}; }

  void Add(Candidate box, int64_t row, Candidates& found) const {
    if (!(box.score > found.threshold)) return;
    box.place = corners.Corners(row);
    Require(AreCorners(box.place),
            "output '{}' does not hold left, top, right and bottom; export the model with its box decoding",
            corners.output.name);
    for (int64_t k = 0; k < parts().keypoints; ++k)
      box.keypoints.push_back({{landmarks->at(row, 2 * k), landmarks->at(row, 2 * k + 1)}, box.score});
    found.boxes.push_back(std::move(box));
  }
};

Candidates FromScoresByClass(const SeparatePlaces& places, const Rows& scores, const Recipe& recipe) {
  const Rows& corners = places.corners;
  // A softmax over the classes needs one for "nothing here", which such models put first.
  const bool background = (scores.width > 1 && scores.SumToOne(0, scores.width)) ||
                          (!recipe.labels.empty() && IsBackground(recipe.labels[0]));
  const int64_t first = background ? 1 : 0;
  Recipe named = {.labels = recipe.labels};
  if (background && !named.labels.empty() && !ClassNames(named.labels, scores.width))
    named.labels.insert(named.labels.begin(), "background");
  Candidates found{{},
                   NamesFor(named, scores.width, scores.output),
                   fmt::format("corners in '{}', scores in '{}'{}", corners.output.name, scores.output.name,
                               background ? " (class 0 is the background)" : ""),
                   recipe.threshold.value_or(kSeparateThreshold)};
  found.parts = places.parts();
  for (int64_t row = 0; row < corners.count; ++row) {
    Candidate box = scores.Best(row, first, scores.width - first);
    box.index += first;
    places.Add(std::move(box), row, found);
  }
  return found;
}

bool IsListOf(const Tensor& tensor, int64_t count) {
  return kNumbers.contains(tensor.dtype()) && tensor.rank() > 0 && tensor.count() == count &&
         FromEnd(tensor, 1) == count;
}

// Face detectors give x and y of a few landmarks for each box.
std::optional<Rows> LandmarksFor(const Rows& corners, std::span<const NamedTensor> outputs) {
  for (const NamedTensor& output : outputs) {
    if (!NameHas(output, {"landm", "kps"}) || !IsMatrix(output.tensor)) continue;
    if (const Rows rows = RowsOf(output, false); rows.count == corners.count && rows.width % 2 == 0) return rows;
  }
  return std::nullopt;
}

// Corners, with a score and perhaps a class for each, or with a score for each class.
std::optional<Candidates> WithCornersIn(const NamedTensor& boxes, std::span<const NamedTensor> outputs,
                                        const Recipe& recipe) {
  const Rows corners = RowsOf(boxes, false);
  const SeparatePlaces places{corners, LandmarksFor(corners, outputs)};
  const auto is_called_scores = [](const NamedTensor& output) { return NameHas(output, {"score", "conf"}); };
  const bool by_name = std::any_of(outputs.begin(), outputs.end(), is_called_scores);
  const auto may_be_scores = [&](const NamedTensor& output) {
    return &output != &boxes && is_called_scores(output) == by_name;
  };
  const NamedTensor* scores = nullptr;
  const NamedTensor* classes = nullptr;
  for (const NamedTensor& output : outputs) {
    if (&output == &boxes || !IsListOf(output.tensor, corners.count) || NameHas(output, {"num"})) continue;
    const bool holds_classes =
        !is_called_scores(output) && (!IsFloat(output.tensor.dtype()) || NameHas(output, {"class", "label"}));
    const NamedTensor*& role = holds_classes ? classes : scores;
    if (role == nullptr && (holds_classes || may_be_scores(output))) role = &output;
  }
  if (scores != nullptr) {
    Candidates found{{},
                     AnyNames(recipe),
                     fmt::format("corners in '{}', scores in '{}'", boxes.name, scores->name),
                     recipe.threshold.value_or(kSeparateThreshold)};
    found.parts = places.parts();
    for (int64_t row = 0; row < corners.count; ++row) {
      Candidate box = Rows{*scores, corners.count, 1, false}.Best(row, 0, 1);
      if (classes != nullptr) box.index = ClassNumber(classes->tensor.Real(row));
      if (box.index >= 0) places.Add(std::move(box), row, found);
    }
    return found;
  }
  for (const bool transposed : {false, true}) {
    for (const NamedTensor& output : outputs) {
      if (!may_be_scores(output) || !IsMatrix(output.tensor) || NameHas(output, {"landm", "kps"})) continue;
      const Rows rows = RowsOf(output, transposed);
      if (rows.count == corners.count && rows.width > 0) return FromScoresByClass(places, rows, recipe);
    }
  }
  return std::nullopt;
}

std::optional<Candidates> FromSeparateOutputs(std::span<const NamedTensor> outputs, const Recipe& recipe) {
  std::vector<const NamedTensor*> fourfold;
  for (const NamedTensor& output : outputs) {
    if (IsMatrix(output.tensor) && FromEnd(output.tensor, 1) == 4) fourfold.push_back(&output);
  }
  if (fourfold.size() > 1) {
    std::erase_if(fourfold, [](const NamedTensor* output) {
      return NameHas(*output, {"score", "conf", "class", "label"});
    });
    if (fourfold.size() > 1)
      std::erase_if(fourfold, [](const NamedTensor* output) { return !NameHas(*output, {"box"}); });
    Require(fourfold.size() == 1,
            "several outputs could be the boxes; export the model with one of them named 'boxes'");
  }
  return fourfold.empty() ? std::nullopt : WithCornersIn(*fourfold[0], outputs, recipe);
}

}  // namespace

Candidates FindInPlainRows(const DetectorOutputs& detector) {
  const auto& [outputs, recipe, input] = detector;
  if (recipe.decode == Decoding::kBoxes) {
    if (std::optional<Candidates> found = FromSeparateOutputs(outputs, recipe)) return std::move(*found);
  }
  for (const NamedTensor& output : outputs) {
    const Tensor& tensor = output.tensor;
    if (!IsMatrix(tensor)) continue;
    const bool one_list = tensor.rank() == 2 && tensor.dim(0) == 1 && tensor.dim(1) != 6;
    if (one_list || std::max(FromEnd(tensor, 1), FromEnd(tensor, 2)) < 5) continue;
    const RowTail tail(outputs, recipe.head);
    Candidates found = FromOneOutput(output, tail, recipe);
    found.parts = tail.parts;
    found.prototypes = tail.prototypes;
    return found;
  }
  Fail("boxes need outputs of [1,N,4] and [1,N,classes], or one in a YOLO layout, but {}", ListOutputs(outputs));
}

}  // namespace edgeinfer
