#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

// Domain to version. Standard ONNX is the empty domain.
using Opsets = std::map<std::string, int64_t>;

inline constexpr int64_t kNewestOpset = 29;
// For standard nodes that we add to a model that imports only other domains.
inline constexpr int64_t kFallbackOpset = 13;
// How deep subgraphs and function calls may nest. It bounds all recursion over a model.
inline constexpr int kMaxNesting = 32;
// In all graphs together, with functions expanded.
inline constexpr int64_t kMaxNodes = 1'000'000;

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
  std::vector<Function> functions;          // Changed only through SetFunctions().
  std::vector<std::string> external_files;  // The paths that weights were read from.
  std::string unparsed;                     // The file's other fields, kept for saving.

  // Positions in `functions`, by domain, name and overload.
  std::map<std::array<std::string, 3>, size_t> function_index;

  void SetFunctions(std::vector<Function> all);
  const Function* FindFunction(const Node& call) const;
};

}  // namespace edgeinfer
