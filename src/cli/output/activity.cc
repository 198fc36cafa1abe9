#include "cli/output/activity.h"

#include "cli/output/console.h"

namespace edgeinfer {
namespace {

// In seconds. People pause for less between the words of a sentence.
constexpr double kShortestPause = 0.3;

}  // namespace

void Activity::Add(const Answers& answers) {
  applies_ = applies_ && answers.outputs.size() == 1 && IsFloat(answers.outputs[0].tensor.dtype()) &&
             answers.outputs[0].tensor.count() == answers.item_count();
  for (int64_t i = 0; applies_ && i < answers.item_count(); ++i) {
    const Item& item = answers.items[static_cast<size_t>(i)];
    const double value = answers.outputs[0].tensor.Real(i);
    applies_ = item.start && value >= 0 && value <= 1;
    if (!applies_) break;
    output_ = answers.outputs[0].name;
    const bool goes_on = !stretches_.empty() && (high_ || *item.start - stretches_.back().end < kShortestPause);
    high_ = value > threshold_;
    if (high_ && !goes_on) stretches_.push_back({*item.start, 0});
    if (high_) stretches_.back().end = *item.end;
  }
}

std::string Activity::TakeReport() {
  std::string text;
  if (applies_ && !output_.empty()) {
    for (const Stretch& stretch : stretches_)
      text += fmt::format("{} is high from {:.2f} s to {:.2f} s\n", OnOneLine(output_), stretch.start, stretch.end);
    if (stretches_.empty()) text = fmt::format("{} is never above {}\n", OnOneLine(output_), threshold_);
  }
  *this = Activity(threshold_);
  return text;
}

}  // namespace edgeinfer
