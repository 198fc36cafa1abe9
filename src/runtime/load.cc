#include "runtime/load.h"

#include "transforms/transformer.h"

namespace edgeinfer {

Model ReadWholeModel(const ModelSource& source) {
  Diagnosis diagnosis;
  Model model = ReadModel(source, diagnosis.problems);
  diagnosis.RequireValid();
  return model;
}

void ExpandAndValidate(Model& model, Diagnosis& diagnosis) {
  try {
    if (diagnosis.problems.empty()) ExpandForRun(model);
  } catch (const Error& error) {
    diagnosis.problems.emplace_back(error.what());
  }
  Validate(model, diagnosis);
}

Model LoadForRun(const ModelSource& source, Diagnosis& diagnosis, ReadWeights weights) {
  Model model = ReadModel(source, diagnosis.problems, weights);
  ExpandAndValidate(model, diagnosis);
  return model;
}

}  // namespace edgeinfer
