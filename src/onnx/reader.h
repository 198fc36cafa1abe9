#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "onnx/model_source.h"

namespace edgeinfer {

enum class ReadWeights {
  kAll,
  kDeferLarge,  // Large initializers become nodes of edgeinfer.Deferred, which say where they lie.
  kShapesOnly,  // Large initializers become inputs of their type and shape, which is enough to infer shapes.
};

// Reads a model and sorts its nodes. Fails if it is not ONNX at all. Any other fault of structure (a bad tensor, a
// name that nothing defines, a cycle) is added to `problems`; such a model is good only for finding more of them.
Model ReadModel(const ModelSource& source, std::vector<std::string>& problems, ReadWeights weights = ReadWeights::kAll);

// Reads a serialized TensorProto (a .pb file).
NamedTensor ReadTensorProto(const ModelSource& source);

// Reads a TensorProto, SequenceProto or OptionalProto. The bytes do not say which, so `declared` must.
NamedTensor ReadValueProto(const ModelSource& source, const ValueInfo& declared);

}  // namespace edgeinfer
