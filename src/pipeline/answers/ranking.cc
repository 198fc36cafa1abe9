#include "pipeline/answers/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/checked.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr int64_t kDefaultCount = 5;

}  // namespace

Ranking::Ranking(const Recipe& recipe, const PipelineOptions& options, std::span<const OutputInfo> outputs)
    : labels_file_(options.labels_file),
      top_is_flag_(options.recipe.top.has_value()),
      label_count_(recipe.labels.size()),
      count_(recipe.decode ? 0 : recipe.top.value_or(recipe.labels.empty() ? 0 : kDefaultCount)) {
  for (const OutputInfo& output : outputs) {
    if (!output.keys.empty()) keys_[output.name] = output.keys;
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

std::vector<std::vector<Ranked>> Ranking::Rank(const NamedTensor& output) const {
  const Tensor& tensor = output.tensor;
  const int64_t classes = ClassCount(tensor);
  if (classes == 0) return {};
  const std::vector<std::string>* keys = label_count_ == 0 ? Keys(output.name) : nullptr;
  const Labels& names = keys != nullptr ? *keys : names_by_count_.at(label_count_ == 0 ? 0 : classes);
  std::vector<std::vector<Ranked>> lists;
  std::vector<int64_t> order(ToSize(classes));
  const std::span best = std::span(order).first(ToSize(std::min(classes, count_)));
  for (int64_t first = 0; first < tensor.count(); first += classes) {
    const auto key = [&](int64_t i) {
      const double score = tensor.Real(first + i);
      return std::pair(std::isnan(score) ? std::numeric_limits<double>::infinity() : -score, i);
    };
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + std::ssize(best), order.end(),
                      [&](int64_t a, int64_t b) { return key(a) < key(b); });
    std::vector<Ranked>& list = lists.emplace_back();
    for (const int64_t i : best) list.push_back({i, NameOfClass(names, i), static_cast<float>(tensor.Real(first + i))});
  }
  return lists;
}

void Ranking::RequireScores(std::span<const NamedTensor> outputs) const {
  if (count_ == 0 || (labels_file_.empty() && !top_is_flag_) ||
      std::any_of(outputs.begin(), outputs.end(),
                  [&](const NamedTensor& output) { return ClassCount(output.tensor) > 0; }))
    return;
  if (label_count_ == 0) Fail("--top needs an output that is a list of scores, but {}", ListOutputs(outputs));
  Fail("{}: it has {} labels, but no output is a list of that many scores: {}; for boxes, text or a mask, add --decode",
       labels_file_.empty() ? "--top for this model" : labels_file_, label_count_, ListOutputs(outputs));
}

const std::vector<std::string>* Ranking::Keys(const std::string& output) const {
  const auto found = keys_.find(output);
  return found == keys_.end() ? nullptr : &found->second;
}

}  // namespace edgeinfer
