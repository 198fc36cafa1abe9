// Text from a model that was trained with connectionist temporal classification: OCR and speech recognition.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "pipeline/recipe/labels.h"

namespace edgeinfer {

struct Reading {
  std::string text;
  float score = 0;  // The mean probability of its letters.
};

struct Readings {
  std::vector<Reading> items;
  std::string summary;  // How the output was read.
};

// Takes the best class at each step, merges repeats and drops the blank. Without labels, the text is class numbers.
Readings DecodeCtc(std::span<const NamedTensor> outputs, int64_t batch_size, const Labels& labels);

}  // namespace edgeinfer
