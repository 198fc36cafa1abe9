#pragma once

#include <string>

#include "graph/model.h"

namespace edgeinfer {

// Both rename values and may add Identity nodes (see naming.h). Equal models give equal bytes.

// One self-contained message, with the weights inside.
std::string SerializeModel(Model& model);

// Writes atomically and returns the number of bytes, external data included. Large weights go to a file beside
// `path`, or beside its target if it is a link, if the model came with external data or would not fit in 2 GB.
int64_t SaveModel(Model& model, const std::string& path);

// Fails if `path` is a file that the model's weights were read from. SaveModel() checks this too.
void RequireNotExternalData(const Model& model, const std::string& path);

std::string SerializeTensorProto(const NamedTensor& tensor);

}  // namespace edgeinfer
