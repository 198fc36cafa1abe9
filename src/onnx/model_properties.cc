#include "onnx/model_properties.h"

#include <onnx-ml.pb.h>

namespace edgeinfer {

std::map<std::string, std::string, std::less<>> ModelProperties(const Model& model) {
  onnx::ModelProto file;
  file.ParseFromString(model.unparsed);
  onnx::GraphProto graph;
  graph.ParseFromString(model.graph->unparsed);
  return {{"producer_name", file.producer_name()},
          {"producer_version", file.producer_version()},
          {"domain", file.domain()},
          {"version", std::to_string(file.model_version())},
          {"description", file.doc_string()},
          {"graph_name", model.graph->name},
          {"graph_description", graph.doc_string()}};
}

}  // namespace edgeinfer
