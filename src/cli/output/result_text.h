// What `run` prints for a person to read.
#pragma once

#include <string>

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// For the only inference of a command: each output with its type and range, or the decoded answer.
std::string DescribeOutputs(const Answers& answers);

// For one of many: a line or a few for each item, which say what it was.
std::string DescribeItems(const Answers& answers, bool name_files);

}  // namespace edgeinfer
