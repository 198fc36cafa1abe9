#pragma once

#include "graph/model.h"
#include "onnx/model_source.h"
#include "ops/validator.h"

namespace edgeinfer {

// Reads a model as it is written. Fails on any fault of structure.
Model ReadWholeModel(const ModelSource& source);

// Reads a model, writes function calls and private operators as operators of our table, and validates the result.
// Fails only if the file is not ONNX; every other fault goes into `diagnosis`.
Model LoadForRun(const ModelSource& source, Diagnosis& diagnosis);

// Reads a model as it is written, for saving. Fails on any fault that would stop a run, but for unknown operators.
Model ReadValidModel(const ModelSource& source);

}  // namespace edgeinfer
