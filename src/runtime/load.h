#pragma once

#include "graph/model.h"
#include "onnx/model_source.h"
#include "onnx/reader.h"
#include "ops/validator.h"

namespace edgeinfer {

// Reads a model as it is written. Fails on any fault of structure.
Model ReadWholeModel(const ModelSource& source);

// Writes function calls and contrib operators as operators that we run, and validates the result. Every fault goes
// into `diagnosis`.
void ExpandAndValidate(Model& model, Diagnosis& diagnosis);

// Reads a model, and expands and validates it. Fails only if the file is not ONNX.
Model LoadForRun(const ModelSource& source, Diagnosis& diagnosis, ReadWeights weights = ReadWeights::kAll);

}  // namespace edgeinfer
