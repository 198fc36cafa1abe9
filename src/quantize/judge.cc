#include "quantize/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "base/parse.h"
#include "pipeline/answers/answers.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr double kLeastOverlapOfMatch = 0.5;
// A box that only slips under the threshold is still the same box, so both models are decoded down to this share of it.
constexpr double kShareOfThreshold = 0.7;
// Below it, a probability says nothing of its logit.
constexpr double kLeastProbability = 1e-20;

bool IsListPerItem(const Tensor& tensor) {
  const int64_t each = tensor.rank() > 1 && tensor.dim(0) > 0 ? tensor.count() / tensor.dim(0) : tensor.count();
  return IsFloat(tensor.dtype()) && each > 1 && std::ranges::count(tensor.shape(), each) > 0;
}

bool IsCalledScores(const std::string& name) {
  return std::ranges::any_of(std::array{"logit", "score", "prob", "class"},
                             [&](const char* word) { return Lowercase(name).find(word) != std::string::npos; });
}

// The outputs of each item of a batch.
std::vector<std::vector<NamedTensor>> ByItem(const Sample& sample, std::span<const NamedTensor> outputs) {
  const int64_t batch = sample.inputs.empty() || sample.inputs[0].rank() < 2 ? 1 : sample.inputs[0].dim(0);
  std::vector<std::vector<NamedTensor>> items(ToSize(batch));
  for (int64_t item = 0; item < batch; ++item) {
    for (const auto& [name, tensor] : outputs)
      items[ToSize(item)].push_back(
          {name, batch > 1 && tensor.rank() > 0 && tensor.dim(0) == batch ? EntriesOf(tensor, item, 1) : tensor});
  }
  return items;
}

// Each item's boxes, with those that nearly reach the threshold.
struct NearBoxes {
  NearBoxes(const Sample& sample, std::span<const NamedTensor> outputs, Recipe recipe) {
    const InputSize input = SizeOfPictureAmong(sample.inputs);
    const std::vector<std::vector<NamedTensor>> items = ByItem(sample, outputs);
    threshold = items.empty() ? 0 : DecodeBoxes(items[0], recipe, input, std::nullopt).threshold;
    recipe.threshold = kShareOfThreshold * threshold;
    for (const std::vector<NamedTensor>& item : items)
      boxes.push_back(DecodeBoxes(item, recipe, input, std::nullopt).boxes);
  }

  double threshold;
  std::vector<std::vector<Box>> boxes;
};

// Counts the boxes of `mine` that `theirs` has too. Their noise is in their scores and their places.
void MatchBoxes(const NearBoxes& mine, const NearBoxes& theirs, Accuracy& accuracy) {
  accuracy.outputs.resize(1);
  for (size_t item = 0; item < mine.boxes.size(); ++item) {
    for (const Box& box : mine.boxes[item]) {
      if (!(box.score > mine.threshold)) continue;
      double overlap = 0;
      double score = kShareOfThreshold * mine.threshold;
      for (const Box& other : theirs.boxes[item]) {
        const double common = other.index == box.index ? IntersectionOverUnion(box.place, other.place) : 0;
        if (common > std::max(overlap, kLeastOverlapOfMatch)) std::tie(overlap, score) = std::pair(common, other.score);
      }
      accuracy.compared += 1;
      accuracy.same += overlap > 0 ? 1 : 0;
      accuracy.outputs[0].signal += box.score * box.score;
      // Moving a box by a share of its side takes about twice that from the overlap.
      accuracy.outputs[0].error +=
          std::pow(box.score - score, 2) + (overlap > 0 ? std::pow(box.score * (1 - overlap) / 2, 2) : 0);
    }
  }
}

// The intersection and the union of everything but the background.
void OverlapMasks(const Tensor& wanted, const Tensor& got, Accuracy& accuracy) {
  for (int64_t i = 0; i < wanted.count(); ++i) {
    const int32_t a = wanted.data<int32_t>()[i];
    const int32_t b = wanted.shape() == got.shape() ? got.data<int32_t>()[i] : -1;
    accuracy.compared += a != 0 || b != 0 ? 1 : 0;
    accuracy.same += a != 0 && a == b ? 1 : 0;
  }
}

// Of one item, less their mean, which a softmax ignores.
std::vector<double> CentredLogits(const Tensor& scores, int64_t first, int64_t count, bool are_probabilities) {
  std::vector<double> logits(ToSize(count));
  for (double& logit : logits) logit = scores.Real(first++);
  for (double& logit : logits) logit = are_probabilities ? std::log(std::max(logit, kLeastProbability)) : logit;
  const double mean = std::accumulate(logits.begin(), logits.end(), 0.0) / static_cast<double>(count);
  for (double& logit : logits) logit -= mean;
  return logits;
}

void AddDifference(double wanted, double got, Accuracy::Powers& powers) {
  if (!std::isfinite(wanted)) return;
  powers.signal += wanted * wanted;
  powers.error += std::isfinite(got) ? (got - wanted) * (got - wanted) : HUGE_VAL;
}

}  // namespace

std::optional<double> Accuracy::agreement() const {
  return compared > 0 ? std::optional(same / compared) : std::nullopt;
}

double Accuracy::noise() const {
  double worst = 0;
  for (const auto& [error, signal] : outputs) worst = std::max(worst, error > 0 ? std::sqrt(error / signal) : 0);
  return worst;
}

Judge::Judge(const Session& original, Recipe recipe, const Sample& example) : recipe_(std::move(recipe)) {
  if (recipe_.decode) {
    kind_ = recipe_.decode == Decoding::kMask    ? AnswerKind::kMask
            : recipe_.decode == Decoding::kCtc   ? AnswerKind::kText
            : recipe_.decode == Decoding::kDepth ? AnswerKind::kNumbers
                                                 : AnswerKind::kBoxes;
    return;
  }
  const bool has_classes = !recipe_.labels.empty() || recipe_.top ||
                           (example.outputs.size() == 1 && SizeOfPictureAmong(example.inputs).width > 0);
  for (size_t k = 0; k < example.outputs.size(); ++k) {
    const auto& [name, tensor] = example.outputs[k];
    const auto declared = std::ranges::find(original.outputs(), name, &OutputInfo::name);
    const bool holds_probabilities = declared != original.outputs().end() && declared->holds_probabilities;
    if (!IsListPerItem(tensor) || !(has_classes || holds_probabilities || IsCalledScores(name))) continue;
    kind_ = AnswerKind::kScores;
    scores_ = k;
    scores_are_probabilities_ = holds_probabilities;
    return;
  }
}

bool Judge::IsTelling(const Sample& sample) const {
  if (kind_ != AnswerKind::kBoxes) return true;
  Accuracy accuracy;
  Compare(sample, sample.outputs, accuracy);
  return accuracy.compared > 0;
}

// An output that changed its shape counts as lost. One of integers counts by how many differ.
void Judge::CompareNumbers(std::span<const NamedTensor> wanted, std::span<const NamedTensor> outputs,
                           Accuracy& accuracy) const {
  accuracy.outputs.resize(std::max(accuracy.outputs.size(), wanted.size()));
  for (size_t k = 0; k < wanted.size(); ++k) {
    const Tensor& want = wanted[k].tensor;
    Accuracy::Powers& powers = accuracy.outputs[k];
    if (k >= outputs.size() || outputs[k].tensor.shape() != want.shape()) {
      powers.error = HUGE_VAL;
    } else if (kind_ == AnswerKind::kScores && k == scores_ && IsListPerItem(want)) {
      const int64_t classes = want.rank() > 1 ? want.count() / want.dim(0) : want.count();
      for (int64_t first = 0; first < want.count(); first += classes) {
        const std::vector<double> a = CentredLogits(want, first, classes, scores_are_probabilities_);
        const std::vector<double> b = CentredLogits(outputs[k].tensor, first, classes, scores_are_probabilities_);
        for (size_t i = 0; i < a.size(); ++i) AddDifference(a[i], b[i], powers);
        accuracy.compared += 1;
        accuracy.same += std::ranges::max_element(a) - a.begin() == std::ranges::max_element(b) - b.begin() ? 1 : 0;
      }
    } else if (IsFloat(want.dtype())) {
      for (int64_t i = 0; i < want.count(); ++i) AddDifference(want.Real(i), outputs[k].tensor.Real(i), powers);
    } else if (kind_ == AnswerKind::kNumbers || kind_ == AnswerKind::kScores) {
      const Tensor& got = outputs[k].tensor;
      for (int64_t i = 0; i < want.count(); ++i)
        accuracy.same +=
            (want.dtype() == DType::kString ? want.Text(i) == got.Text(i) : want.Integer(i) == got.Integer(i)) ? 1 : 0;
      accuracy.compared += static_cast<double>(want.count());
    }
  }
}

void Judge::Compare(const Sample& sample, std::span<const NamedTensor> outputs, Accuracy& accuracy) const {
  if (kind_ == AnswerKind::kBoxes) {
    const NearBoxes wanted(sample, sample.outputs, recipe_);
    NearBoxes got = wanted;
    try {
      got = NearBoxes(sample, outputs, recipe_);
    } catch (const Error&) {
      got.boxes.assign(wanted.boxes.size(), {});  // Its outputs are no boxes any more.
    }
    MatchBoxes(wanted, got, accuracy);
    return MatchBoxes(got, wanted, accuracy);
  }
  CompareNumbers(sample.outputs, outputs, accuracy);
  if (kind_ != AnswerKind::kMask && kind_ != AnswerKind::kText) return;
  const InputSize input = SizeOfPictureAmong(sample.inputs);
  const std::optional<Placement> placement = input.width > 0 ? std::optional(Placement::Identity(input)) : std::nullopt;
  const std::vector<std::vector<NamedTensor>> wanted = ByItem(sample, sample.outputs);
  const std::vector<std::vector<NamedTensor>> got = ByItem(sample, outputs);
  for (size_t item = 0; item < wanted.size(); ++item) {
    if (kind_ == AnswerKind::kMask) {
      OverlapMasks(DecodeMask(wanted[item], recipe_, placement).classes,
                   DecodeMask(got[item], recipe_, placement).classes, accuracy);
    } else {
      accuracy.compared += 1;
      accuracy.same += DecodeCtc(wanted[item], 1, recipe_.labels).items[0].text ==
                               DecodeCtc(got[item], 1, recipe_.labels).items[0].text
                           ? 1
                           : 0;
    }
  }
}

}  // namespace edgeinfer
