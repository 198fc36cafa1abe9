#include "pipeline/answers/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/checked.h"
#include "pipeline/answers/class_filter.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr int64_t kDefaultCount = 5;

// Scores that are not negative and sum to 1 are probabilities already. Any others are logits.
void ToProbabilities(std::vector<double>& scores) {
  constexpr double kRoundingInSum = 0.01;
  const auto [least, most] = std::ranges::minmax(scores);
  if (least >= 0 && std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < kRoundingInSum) return;
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - most);
  for (double& score : scores) score /= total;
}

const char* FlagThatNeedsScores(const Recipe& flags) {
  return flags.top ? "--top" : flags.probabilities ? "--probabilities" : !flags.classes.empty() ? "--classes" : nullptr;
}

}  // namespace

Ranking::Ranking(const Recipe& recipe, const PipelineOptions& options, std::span<const OutputInfo> outputs)
    : labels_file_(options.labels_file),
      asking_flag_(FlagThatNeedsScores(options.recipe)),
      classes_(recipe.classes),
      threshold_(recipe.version > 1 ? recipe.threshold : options.recipe.threshold),
      shows_probabilities_(recipe.probabilities.value_or(false)),
      label_count_(recipe.labels.size()),
      count_(recipe.decode ? 0
                           : recipe.top.value_or(recipe.labels.empty() && FlagThatNeedsScores(recipe) == nullptr
                                                     ? 0
                                                     : std::max<int64_t>(kDefaultCount, std::ssize(classes_)))) {
  for (const OutputInfo& output : outputs) {
    if (!output.keys.empty()) keys_[output.name] = output.keys;
    if (output.holds_probabilities) hold_probabilities_.insert(output.name);
  }
  Labels names = *ClassNames(recipe.labels, std::ssize(recipe.labels));
  names_by_count_[std::ssize(names)] = names;
  std::erase(names, "");
  names_by_count_[std::ssize(names)] = names;
}

// 0 unless the tensor is one list of scores per batch item. Int64 holds indices, never scores.
int64_t Ranking::ClassCount(const Tensor& tensor) const {
  if (count_ == 0 || !kNumbers.contains(tensor.dtype()) || tensor.dtype() == DType::kInt64 || tensor.count() < 2)
    return 0;
  const int64_t classes = tensor.rank() > 1 ? tensor.count() / tensor.dim(0) : tensor.count();
  const bool is_list =
      classes > 1 && std::find(tensor.shape().begin(), tensor.shape().end(), classes) != tensor.shape().end();
  return is_list && (label_count_ == 0 || names_by_count_.contains(classes)) ? classes : 0;
}

const Labels& Ranking::NamesOf(const std::string& output, int64_t classes) const {
  const std::vector<std::string>* keys = label_count_ == 0 ? Keys(output) : nullptr;
  return keys != nullptr ? *keys : names_by_count_.at(label_count_ == 0 ? 0 : classes);
}

int64_t Ranking::MostPlaces(const NamedTensor& output) const {
  const int64_t classes = ClassCount(output.tensor);
  if (classes == 0) return 0;
  const ClassFilter wanted(classes_, NamesOf(output.name, classes));
  int64_t kept = 0;
  for (int64_t i = 0; i < classes; ++i) kept += wanted.Keeps(i) ? 1 : 0;
  return std::min(kept, count_);
}

std::vector<std::vector<Ranked>> Ranking::Rank(const NamedTensor& output) const {
  const Tensor& tensor = output.tensor;
  const int64_t classes = ClassCount(tensor);
  if (classes == 0) return {};
  const bool needs_probabilities = shows_probabilities_ || threshold_;
  Require(!needs_probabilities || IsFloat(tensor.dtype()),
          "output '{}' ({}) holds integers of an unknown scale, so it has no probabilities; leave out --probabilities "
          "and --threshold",
          output.name, tensor);
  const Labels& names = NamesOf(output.name, classes);
  const ClassFilter wanted(classes_, names);
  std::vector<std::vector<Ranked>> lists;
  std::vector<double> scores(ToSize(classes));
  std::vector<double> probabilities;
  std::vector<size_t> order;
  for (int64_t next = 0; next < tensor.count();) {
    for (double& score : scores) score = tensor.Real(next++);
    if (needs_probabilities) probabilities = scores;
    if (needs_probabilities && !hold_probabilities_.contains(output.name)) ToProbabilities(probabilities);
    order.clear();
    for (size_t i = 0; i < scores.size(); ++i) {
      if (wanted.Keeps(static_cast<int64_t>(i)) && (!threshold_ || probabilities[i] > *threshold_)) order.push_back(i);
    }
    const auto key = [&](size_t i) {
      return std::pair(std::isnan(scores[i]) ? std::numeric_limits<double>::infinity() : -scores[i], i);
    };
    const std::span best = std::span(order).first(ToSize(std::min<int64_t>(std::ssize(order), count_)));
    std::partial_sort(order.begin(), order.begin() + std::ssize(best), order.end(),
                      [&](size_t a, size_t b) { return key(a) < key(b); });
    std::vector<Ranked>& list = lists.emplace_back();
    for (const size_t i : best) {
      const auto index = static_cast<int64_t>(i);
      list.push_back(
          {index, NameOfClass(names, index), static_cast<float>((shows_probabilities_ ? probabilities : scores)[i])});
    }
  }
  return lists;
}

void Ranking::RequireScores(std::span<const NamedTensor> outputs) const {
  if (count_ == 0 || (labels_file_.empty() && asking_flag_ == nullptr) ||
      std::any_of(outputs.begin(), outputs.end(),
                  [&](const NamedTensor& output) { return ClassCount(output.tensor) > 0; }))
    return;
  if (label_count_ == 0)
    Fail("{} needs an output that is a list of scores, but {}", asking_flag_, ListOutputs(outputs));
  Fail("{}: it has {} labels, but no output is a list of that many scores: {}; for boxes, text or a mask, add --decode",
       labels_file_.empty() ? fmt::format("{} for this model", asking_flag_) : labels_file_, label_count_,
       ListOutputs(outputs));
}

const std::vector<std::string>* Ranking::Keys(const std::string& output) const {
  const auto found = keys_.find(output);
  return found == keys_.end() ? nullptr : &found->second;
}

}  // namespace edgeinfer
