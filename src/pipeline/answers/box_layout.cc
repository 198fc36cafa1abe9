#include "pipeline/answers/box_layout.h"

#include <algorithm>
#include <cmath>

#include "base/parse.h"
#include "media/text/text_file.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Each is what such models are published with.
constexpr double kYoloThreshold = 0.25;
constexpr double kSeparateThreshold = 0.5;
// Room for the rounding of float16 and quantized models.
constexpr double kSlack = 0.05;
// Four numbers for the place, a score and a class.
constexpr int64_t kFinishedWidth = 6;

// An output seen with a row per box.
struct Rows {
  const NamedTensor& output;
  int64_t count;
  int64_t width;
  bool transposed;

  double at(int64_t row, int64_t column) const {
    return output.tensor.Real(transposed ? column * count + row : row * width + column);
  }

  double Score(int64_t row, int64_t column) const {
    const double score = at(row, column);
    Require(!(score < -kSlack || score > 1 + kSlack),
            "output '{}' has {:.4g} where a score from 0 to 1 should be; name another layout, or export the model with "
            "its decoding",
            output.name, score);
    return score;
  }

  // The best of `classes` scores, which start at the column `first`.
  Box Best(int64_t row, int64_t first, int64_t classes) const {
    Box box;
    for (int64_t c = 0; c < classes; ++c) {
      const auto score = static_cast<float>(Score(row, first + c));
      if (score > box.score) box = {.index = c, .score = score};
    }
    return box;
  }

  Rectangle Corners(int64_t row) const { return {at(row, 0), at(row, 1), at(row, 2), at(row, 3)}; }
  Rectangle AroundCentre(int64_t row) const {
    return {at(row, 0) - at(row, 2) / 2, at(row, 1) - at(row, 3) / 2, at(row, 0) + at(row, 2) / 2,
            at(row, 1) + at(row, 3) / 2};
  }
};

bool IsMatrix(const Tensor& tensor) {
  return kNumbers.contains(tensor.dtype()) && (tensor.rank() == 2 || (tensor.rank() == 3 && tensor.dim(0) == 1));
}
int64_t FromEnd(const Tensor& tensor, size_t back) { return tensor.dim(tensor.rank() - back); }

Rows RowsOf(const NamedTensor& output, bool transposed) {
  return {output, FromEnd(output.tensor, transposed ? 1 : 2), FromEnd(output.tensor, transposed ? 2 : 1), transposed};
}

bool AreCorners(const Rectangle& box) { return !(box.width() < 0 || box.height() < 0); }

Labels NamesFor(const Recipe& recipe, int64_t classes, const NamedTensor& output) {
  if (recipe.labels.empty()) return {};
  std::optional<Labels> names = ClassNames(recipe.labels, classes);
  Require(names.has_value(),
          "there are {} labels, but output '{}' ({}) scores {} classes; correct the labels, or name the layout with "
          "--decode",
          recipe.labels.size(), output.name, output.tensor, classes);
  return std::move(*names);
}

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

// Such rows have the shape of YOLOv5's for one class, so their values decide.
bool AreFinishedRows(const Rows& rows, bool centred) {
  for (int64_t row = 0; rows.width == kFinishedWidth && row < rows.count; ++row) {
    if (ClassNumber(rows.at(row, 5)) < 0 || (!centred && rows.at(row, 4) > 0 && !AreCorners(rows.Corners(row))))
      return false;
  }
  return rows.width == kFinishedWidth;
}

Candidates FromFinishedRows(const Rows& rows, const Recipe& recipe) {
  const DetectorHead::Kind head = recipe.head.kind;
  const bool turned = head == DetectorHead::kTurned;
  const bool centred = turned || head == DetectorHead::kQueries;
  Require(
      rows.width == kFinishedWidth + (turned ? 1 : 0) || (rows.width > kFinishedWidth && head == DetectorHead::kYolo),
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
    found.boxes.push_back(
        {{index, "", static_cast<float>(score), centred ? rows.AroundCentre(row) : rows.Corners(row)}});
    if (turned) found.boxes.back().angle = rows.at(row, kFinishedWidth);
  }
  return found;
}

struct ScoredRows {
  Candidates found;  // Without names, which must not decide how the rows are read.
  int64_t classes;
};

// Centre, size, for YOLOv5 the chance of any object, a score per class, and `extras` more.
ScoredRows FromYoloRows(const Rows& rows, bool has_objectness, int64_t extras, const Recipe& recipe) {
  const DetectorHead& head = recipe.head;
  const int64_t first = has_objectness ? 5 : 4;
  const int64_t classes = head.kind == DetectorHead::kUnknown ? rows.width - first - extras : head.class_count;
  Require(classes >= 1 && first + classes + (head.kind == DetectorHead::kTurned ? 1 : 0) <= rows.width,
          "output '{}' ({}) is too small to hold boxes and scores", rows.output.name, rows.output.tensor);
  Candidates found{{},
                   {},
                   fmt::format("{} layout, {} class(es)", has_objectness ? "yolov5" : "yolov8", classes),
                   recipe.threshold.value_or(kYoloThreshold),
                   /*suppressed=*/head.kind == DetectorHead::kQueries};
  for (int64_t row = 0; row < rows.count; ++row) {
    const double objectness = has_objectness ? rows.Score(row, 4) : 1;
    if (has_objectness && !(objectness > found.threshold)) continue;
    Candidate box{rows.Best(row, first, classes)};
    box.score *= static_cast<float>(objectness);
    box.place = rows.AroundCentre(row);
    if (head.kind == DetectorHead::kTurned) box.angle = rows.at(row, rows.width - 1);
    if (box.score > found.threshold) found.boxes.push_back(box);
  }
  return {std::move(found), classes};
}

// A segmenting YOLO has a second output, [1, K, height, width], and K weights for it after each box's scores.
int64_t MaskWeights(std::span<const NamedTensor> outputs) {
  return outputs.size() == 2 && outputs[1].tensor.rank() == 4 ? outputs[1].tensor.dim(1) : 0;
}

// A named layout lies as it is published, and any other has more boxes than values for each. The wrong way round,
// coordinates stand where scores should be.
ScoredRows FromYoloOutput(const NamedTensor& output, int64_t extras, const Recipe& recipe) {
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
    return FromYoloRows(rows, has_objectness, extras, recipe);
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

Candidates FromOneOutput(const NamedTensor& output, int64_t extras, const Recipe& recipe) {
  const Rows rows = RowsOf(output, false);
  if (recipe.decode == Decoding::kYolov10 ||
      (recipe.decode == Decoding::kBoxes && AreFinishedRows(rows, recipe.head.kind == DetectorHead::kQueries)))
    return FromFinishedRows(rows, recipe);
  ScoredRows scored = FromYoloOutput(output, extras, recipe);
  scored.found.names =
      InContext([&] { return scored.found.layout; }, [&] { return NamesFor(recipe, scored.classes, output); });
  return std::move(scored.found);
}

bool IsBackground(const std::string& label) { return Lowercase(label).find("background") != std::string::npos; }

// A softmax over the classes needs one for "nothing here", which such models put first.
bool RowsSumToOne(const Rows& scores) {
  for (int64_t row = 0; row < scores.count; ++row) {
    double sum = 0;
    for (int64_t c = 0; c < scores.width; ++c) sum += scores.at(row, c);
    if (std::abs(sum - 1) > kSlack) return false;
  }
  return scores.width > 1;
}

void AddCorners(Candidates& found, Box box, const Rows& corners, int64_t row) {
  if (!(box.score > found.threshold)) return;
  box.place = corners.Corners(row);
  Require(AreCorners(box.place),
          "output '{}' does not hold left, top, right and bottom; export the model with its box decoding",
          corners.output.name);
  found.boxes.push_back({std::move(box)});
}

Candidates FromScoresByClass(const Rows& corners, const Rows& scores, const Recipe& recipe) {
  const bool background = RowsSumToOne(scores) || (!recipe.labels.empty() && IsBackground(recipe.labels[0]));
  const int64_t first = background ? 1 : 0;
  Recipe named = {.labels = recipe.labels};
  if (background && !named.labels.empty() && !ClassNames(named.labels, scores.width))
    named.labels.insert(named.labels.begin(), "background");
  Candidates found{{},
                   NamesFor(named, scores.width, scores.output),
                   fmt::format("corners in '{}', scores in '{}'{}", corners.output.name, scores.output.name,
                               background ? " (class 0 is the background)" : ""),
                   recipe.threshold.value_or(kSeparateThreshold)};
  for (int64_t row = 0; row < corners.count; ++row) {
    Box box = scores.Best(row, first, scores.width - first);
    box.index += first;
    AddCorners(found, box, corners, row);
  }
  return found;
}

bool IsListOf(const Tensor& tensor, int64_t count) {
  return kNumbers.contains(tensor.dtype()) && tensor.rank() > 0 && tensor.count() == count &&
         FromEnd(tensor, 1) == count;
}

bool NameHas(const NamedTensor& output, std::initializer_list<std::string_view> words) {
  const std::string name = Lowercase(output.name);
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

// Corners, with a score and perhaps a class for each, or with a score for each class.
std::optional<Candidates> WithCornersIn(const NamedTensor& boxes, std::span<const NamedTensor> outputs,
                                        const Recipe& recipe) {
  const Rows corners = RowsOf(boxes, false);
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
    for (int64_t row = 0; row < corners.count; ++row) {
      Box box = Rows{*scores, corners.count, 1, false}.Best(row, 0, 1);
      if (classes != nullptr) box.index = ClassNumber(classes->tensor.Real(row));
      if (box.index >= 0) AddCorners(found, box, corners, row);
    }
    return found;
  }
  for (const bool transposed : {false, true}) {
    for (const NamedTensor& output : outputs) {
      if (!may_be_scores(output) || !IsMatrix(output.tensor) || NameHas(output, {"landm", "kps"})) continue;
      const Rows rows = RowsOf(output, transposed);
      if (rows.count == corners.count && rows.width > 0) return FromScoresByClass(corners, rows, recipe);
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

Candidates FindCandidates(std::span<const NamedTensor> outputs, const Recipe& recipe) {
  if (recipe.decode == Decoding::kBoxes) {
    if (std::optional<Candidates> found = FromSeparateOutputs(outputs, recipe)) return std::move(*found);
  }
  for (const NamedTensor& output : outputs) {
    const Tensor& tensor = output.tensor;
    if (!IsMatrix(tensor)) continue;
    const bool one_list = tensor.rank() == 2 && tensor.dim(0) == 1 && tensor.dim(1) != 6;
    if (!one_list && std::max(FromEnd(tensor, 1), FromEnd(tensor, 2)) >= 5)
      return FromOneOutput(output, MaskWeights(outputs), recipe);
  }
  Fail("boxes need outputs of [1,N,4] and [1,N,classes], or one in a YOLO layout, but {}", ListOutputs(outputs));
}

}  // namespace edgeinfer
