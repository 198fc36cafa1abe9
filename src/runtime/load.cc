#include "runtime/load.h"

#include "onnx/reader.h"
#include "transforms/transformer.h"

namespace edgeinfer {

Model ReadWholeModel(const ModelSource& source) {
  Diagnosis diagnosis;
  Model model = ReadModel(source, diagnosis.problems);
  diagnosis.RequireValid();
  return model;
}

Model LoadForRun(const ModelSource& source, Diagnosis& diagnosis) {
  Model model = ReadModel(source, diagnosis.problems);
  try {
    if (diagnosis.problems.empty()) ExpandForRun(model);
  } catch (const Error& error) {
    diagnosis.problems.emplace_back(error.what());
  }
  Validate(model, diagnosis);
  return model;
}

Model ReadValidModel(const ModelSource& source) {
  Diagnosis diagnosis;
  LoadForRun(source, diagnosis);
  diagnosis.RequireValid();
  return ReadWholeModel(source);
}

}  // namespace edgeinfer
