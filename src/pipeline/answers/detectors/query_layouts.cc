// DETR and its descendants. Each query gives logits for the classes, and a centre and a size in shares of the input.
// The queries are trained not to repeat each other, so nothing is suppressed.
#include <algorithm>

#include "pipeline/answers/detectors/rows.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr double kQueryThreshold = 0.5;  // As in Hugging Face's post-processing.

struct Queries {
  Rows logits;
  Rows places;
};

std::optional<Queries> AsQueries(const NamedTensor& logits, const NamedTensor& places) {
  const Queries queries{RowsOf(logits, false), RowsOf(places, false)};
  const bool fit =
      queries.places.width == 4 && queries.logits.count == queries.places.count && queries.logits.width > 0;
  return fit ? std::optional(queries) : std::nullopt;
}

// RF-DETR's exporter calls them "dets" and "labels".
std::optional<Queries> FindQueries(std::span<const NamedTensor> outputs) {
  const auto find = [&](std::initializer_list<std::string_view> names) {
    return std::find_if(outputs.begin(), outputs.end(), [&](const NamedTensor& output) {
      return IsMatrix(output.tensor) && output.tensor.rank() == 3 && IsFloat(output.tensor.dtype()) &&
             std::count(names.begin(), names.end(), output.name) > 0;
    });
  };
  const auto logits = find({"logits", "pred_logits", "labels"});
  const auto places = find({"pred_boxes", "dets"});
  return logits == outputs.end() || places == outputs.end() ? std::nullopt : AsQueries(*logits, *places);
}

// For a named layout, any names will do.
std::optional<Queries> FirstTwoAsQueries(std::span<const NamedTensor> outputs) {
  if (outputs.size() < 2 || !IsMatrix(outputs[0].tensor) || !IsMatrix(outputs[1].tensor)) return std::nullopt;
  const size_t places = FromEnd(outputs[1].tensor, 1) == 4 ? 1 : 0;
  return AsQueries(outputs[1 - places], outputs[places]);
}

int64_t BestColumn(const Rows& logits, int64_t row, int64_t columns) {
  int64_t best = 0;
  for (int64_t c = 1; c < columns; ++c) best = logits.at(row, c) > logits.at(row, best) ? c : best;
  return best;
}

// Most queries find nothing. Under a softmax they pick the last class for that, and under sigmoids no class at all.
bool HasSoftmax(const Rows& logits) {
  int64_t pick_last = 0;
  int64_t pick_none = 0;
  for (int64_t row = 0; row < logits.count; ++row) {
    const int64_t best = BestColumn(logits, row, logits.width);
    const bool picks = logits.at(row, best) > 0;
    pick_none += picks ? 0 : 1;
    pick_last += picks && best > 0 && best == logits.width - 1 ? 1 : 0;
  }
  Require((pick_last > 0) != (pick_none > 0) || 2 * std::max(pick_last, pick_none) > logits.count,
          "output '{}' does not show how it is scored; use --decode detr if its last class means \"no object\", or "
          "else --decode rtdetr",
          logits.output.name);
  return pick_last > pick_none;
}

}  // namespace

std::optional<Candidates> FindInQueries(const DetectorOutputs& detector) {
  const Recipe& recipe = detector.recipe;
  const bool named = recipe.decode == Decoding::kDetr || recipe.decode == Decoding::kRtDetr;
  if (!named && !ChoosesAnyLayout(recipe)) return std::nullopt;
  const std::optional<Queries> by_name = FindQueries(detector.outputs);
  const std::optional<Queries> queries = by_name || !named ? by_name : FirstTwoAsQueries(detector.outputs);
  if (!queries && named)
    Fail("that layout has logits of [1,N,classes] and boxes of [1,N,4], but {}", ListOutputs(detector.outputs));
  if (!queries) return std::nullopt;

  const Rows& logits = queries->logits;
  const bool softmax = named ? recipe.decode == Decoding::kDetr : HasSoftmax(logits);
  const int64_t classes = logits.width - (softmax ? 1 : 0);
  const bool names_no_object = softmax && std::ssize(recipe.labels) == logits.width;
  Candidates found{.names = NamesFor(recipe, names_no_object ? logits.width : classes, logits.output),
                   .layout = fmt::format("{} layout, {} class(es)", softmax ? "detr" : "rtdetr", classes),
                   .threshold = recipe.threshold.value_or(kQueryThreshold),
                   .suppressed = true,
                   .units = BoxUnits::kShares};
  for (int64_t row = 0; row < logits.count && classes > 0; ++row) {
    const auto add = [&](int64_t index, double score) {
      if (score > found.threshold)
        found.boxes.push_back({index, static_cast<float>(score), queries->places.AroundCentre(row)});
    };
    if (softmax) {
      const int64_t best = BestColumn(logits, row, classes);
      double total = 0;
      for (int64_t c = 0; c < logits.width; ++c) total += std::exp(logits.at(row, c) - logits.at(row, best));
      add(best, 1 / total);
    } else {
      for (int64_t c = 0; c < classes; ++c) add(c, Sigmoid(logits.at(row, c)));
    }
  }
  return found;
}

}  // namespace edgeinfer
