// An inference's answers as one flat list, for programs that parse no JSON.
#pragma once

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// A box, a ranked class, a part of a mask, a text, or an output that is one number per item.
struct Finding {
  size_t item;
  int64_t index = 0;
  std::string label;
  float score = 0;
  Rectangle place;
};

std::vector<Finding> FindingsOf(const Answers& answers);

}  // namespace edgeinfer
