#include "pipeline/answers/changes.h"

#include <algorithm>
#include <utility>

#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr double kDefaultHold = 0.3;  // In seconds.
// Frames that come faster, as they do from a file, still count for this long.
constexpr double kShortestFrame = 1.0 / 30;
// Of the picture. A mask's stray pixels are no change.
constexpr float kLeastMaskShare = 0.01F;

}  // namespace

Changes::Facts Changes::FactsOf(const Answers& answers) const {
  Facts facts;
  if (!answers.texts.empty()) return {answers.texts[0].text};
  if (!answers.boxes.empty()) {
    std::map<int64_t, int> counts;
    for (const Box& box : answers.boxes[0]) facts.insert(fmt::format("{} {}", box.index, ++counts[box.index]));
    return facts;
  }
  if (!answers.masks.empty()) {
    for (const MaskPart& part : answers.masks[0].parts) {
      if (part.share >= kLeastMaskShare) facts.insert(std::to_string(part.index));
    }
    return facts;
  }
  bool has_facts = false;
  for (const NamedTensor& output : answers.outputs) {
    const auto& [name, tensor] = output;
    const auto lists = answers.Rank(output);
    for (const std::vector<Ranked>& list : lists) {
      // Below the best, the order of a classifier's scores is noise.
      for (const Ranked& entry :
           std::span(list).first(answers.ranking.has_threshold() ? list.size() : std::min<size_t>(list.size(), 1)))
        facts.insert(fmt::format("{} {}", name, entry.index));
    }
    const bool is_label = tensor.count() == 1 && !IsFloat(tensor.dtype());
    if (is_label)
      facts.insert(tensor.dtype() == DType::kString ? fmt::format("{} {}", name, tensor.Text(0))
                                                    : fmt::format("{} {}", name, tensor.Integer(0)));
    const bool is_probability = answers.outputs.size() == 1 && tensor.count() == 1 && !is_label;
    if (is_probability && tensor.Real(0) > threshold_) facts.insert(name);
    has_facts = has_facts || !lists.empty() || is_label || is_probability;
  }
  if (!has_facts) {
    throw UsageError(fmt::format(
        "--changes needs labels, boxes, text, a mask or one probability, but {}; add --top, --labels or --decode",
        ListOutputs(answers.outputs)));
  }
  return facts;
}

double Changes::SecondsSinceLast(const Item& item) {
  const auto now = std::chrono::steady_clock::now();
  const double waited = std::chrono::duration<double>(now - std::exchange(last_time_, now)).count();
  const Item last = std::exchange(last_item_, {.frame = item.frame, .time = item.time, .start = item.start});
  if (item.start && last.start) return std::max(*item.start - *last.start, 0.0);
  if (item.frame && last.frame)
    return std::max(static_cast<double>(*item.frame - *last.frame) * kShortestFrame, item.time ? waited : 0);
  return waited;
}

bool Changes::IsNew(const Answers& answers) {
  const Item& item = answers.items[0];
  const Facts facts = FactsOf(answers);
  const double seconds = SecondsSinceLast(item);
  // Rows and files have no time of their own.
  const double hold = hold_.value_or(item.frame || item.start ? kDefaultHold : 0);
  previous_ = std::exchange(latest_, facts);
  if (!reported_ || answers.restarts || hold == 0) {
    doubts_.clear();
    believed_ = facts;
  }
  Facts disputed;
  std::set_symmetric_difference(facts.begin(), facts.end(), believed_.begin(), believed_.end(),
                                std::inserter(disputed, disputed.end()));
  for (auto doubt = doubts_.begin(); doubt != doubts_.end();) {
    doubt->second += disputed.contains(doubt->first) ? seconds : -seconds;
    if (doubt->second >= hold)
      facts.contains(doubt->first) ? void(believed_.insert(doubt->first)) : void(believed_.erase(doubt->first));
    doubt = doubt->second <= 0 || doubt->second >= hold ? doubts_.erase(doubt) : std::next(doubt);
  }
  for (const std::string& fact : disputed) {
    if (facts.contains(fact) != believed_.contains(fact)) doubts_.try_emplace(fact, 0);
  }
  if (facts != believed_ || (facts == reported_ && !answers.restarts)) return false;
  reported_ = facts;
  return true;
}

}  // namespace edgeinfer
