#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

// Domain to version. Standard ONNX is the empty domain.
using Opsets = std::map<std::string, int64_t>;

inline constexpr int64_t kNewestOpset = 26;
// For standard nodes that we add to a model that imports only other domains.
inline constexpr int64_t kFallbackOpset = 13;
// How deep subgraphs and function calls may nest. It bounds all recursion over a model.
inline constexpr int kMaxNesting = 32;

// A model-local function.
struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  std::vector<Attribute> defaults;
  Opsets opsets;
  std::unique_ptr<Graph> body;
  std::string bytes;  // As in the file; a function that is not inlined is saved unchanged.
};

struct Model {
  int64_t ir_version = 0;
  Opsets opsets;
  std::string producer;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Function> functions;
  std::vector<std::string> external_files;  // The paths that weights were read from.
  std::string unparsed;                     // The file's other fields, kept for saving.

  const Function* FindFunction(const Node& call) const {
    for (const Function& function : functions) {
      if (function.name == call.op_type && function.domain == call.domain && function.overload == call.overload) {
        return &function;
      }
    }
    return nullptr;
  }
};

}  // namespace edgeinfer
