// --changes: which answers differ from the last one that was reported, and are more than a flicker.
//
// An answer is a set of facts, such as "a second person". Each fact has a clock, which runs while the answers disagree
// with what is believed of it, and runs back while they agree. When it reaches the hold time, the belief changes. An
// answer is reported if it is just what is now believed, and that is not what was last reported.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "pipeline/answers/answers.h"

namespace edgeinfer {

class Changes {
 public:
  // `threshold` is for an output that is one probability.
  Changes(std::optional<double> hold, std::optional<double> threshold)
      : hold_(hold), threshold_(threshold.value_or(0.5)) {}

  // Takes the answers of one item. A UsageError if they are only numbers.
  bool IsNew(const Answers& answers);

  // At the end of the input: whether the last two answers agree on a change that had no time to count.
  bool HasUnreported() const { return previous_ == latest_ && latest_ != reported_; }

 private:
  using Facts = std::set<std::string>;

  Facts FactsOf(const Answers& answers) const;
  double SecondsSinceLast(const Item& item);

  std::optional<double> hold_;
  double threshold_;
  std::optional<Facts> reported_;
  std::optional<Facts> previous_;
  std::optional<Facts> latest_;
  Facts believed_;
  std::map<std::string, double> doubts_;  // In seconds.
  Item last_item_;
  std::chrono::steady_clock::time_point last_time_;
};

}  // namespace edgeinfer
