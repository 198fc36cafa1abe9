// Answers, drawn on a picture's pixels at full size. Each class has a colour of its own.
#pragma once

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// The boxes, the mask or the depths of an item that is a picture.
void DrawAnswer(const Answers& answers, size_t item, Tensor& pixels);

}  // namespace edgeinfer
