// Answers, drawn on a picture's pixels at full size. Each class has a colour of its own.
#pragma once

#include <span>

#include "pipeline/answers/boxes.h"
#include "pipeline/answers/mask.h"

namespace edgeinfer {

void DrawBoxes(std::span<const Box> boxes, Tensor& pixels);

// Tints everything but the background, and lists the classes in a corner.
void DrawMask(const Mask& mask, const Placement& placement, Tensor& pixels);

}  // namespace edgeinfer
