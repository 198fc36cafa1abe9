#include "pipeline/answers/detectors/rows.h"

#include <algorithm>

#include "base/parse.h"

namespace edgeinfer {
namespace {

bool IsScore(double value) { return !(value < -kScoreSlack || value > 1 + kScoreSlack); }

void RequireScore(double value, const NamedTensor& output) {
  Require(IsScore(value),
          "output '{}' has {:.4g} where a score from 0 to 1 should be; name another layout, or export the model with "
          "its decoding",
          output.name, value);
}

}  // namespace

double Rows::Score(int64_t row, int64_t column) const {
  RequireScore(at(row, column), output);
  return at(row, column);
}

Candidate Rows::Best(int64_t row, int64_t first, int64_t classes) const {
  int64_t best = 0;
  double most = 0;
  double least = 0;
  for (int64_t c = 0; c < classes; ++c) {
    const double score = at(row, first + c);
    best = score > most ? c : best;
    most = std::max(most, score);
    least = std::min(least, score);
  }
  RequireScore(least, output);
  RequireScore(most, output);
  return {best, static_cast<float>(most)};
}

bool Rows::AreScores(int64_t first, int64_t columns) const {
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t c = first; c < first + columns; ++c) {
      if (!IsScore(at(row, c))) return false;
    }
  }
  return true;
}

bool Rows::SumToOne(int64_t first, int64_t columns) const {
  for (int64_t row = 0; row < count; ++row) {
    double sum = 0;
    for (int64_t c = first; c < first + columns; ++c) sum += at(row, c);
    if (std::abs(sum - 1) > kScoreSlack) return false;
  }
  return true;
}

Rectangle Rows::AroundCentre(int64_t row) const {
  return edgeinfer::AroundCentre(at(row, 0), at(row, 1), at(row, 2), at(row, 3));
}

Rectangle AroundCentre(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

bool IsMatrix(const Tensor& tensor) {
  return kNumbers.contains(tensor.dtype()) && (tensor.rank() == 2 || (tensor.rank() == 3 && tensor.dim(0) == 1));
}

Rows RowsOf(const NamedTensor& output, bool transposed) {
  return {output, FromEnd(output.tensor, transposed ? 1 : 2), FromEnd(output.tensor, transposed ? 2 : 1), transposed};
}

bool NameHas(const NamedTensor& output, std::initializer_list<std::string_view> words) {
  const std::string name = Lowercase(output.name);
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

Labels NamesFor(const Recipe& recipe, int64_t classes, const NamedTensor& output) {
  if (recipe.labels.empty()) return {};
  std::optional<Labels> names = ClassNames(recipe.labels, classes);
  Require(names.has_value(),
          "there are {} labels, but output '{}' ({}) scores {} classes; correct the labels, or name the layout with "
          "--decode",
          recipe.labels.size(), output.name, output.tensor, classes);
  return std::move(*names);
}

}  // namespace edgeinfer
