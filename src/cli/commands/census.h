#pragma once

#include <map>
#include <string>

#include "graph/model.h"

namespace edgeinfer {

// What a model holds, subgraphs included.
struct Census {
  explicit Census(const Model& model);

  std::map<std::string, int64_t> operators;
  int64_t nodes = 0;
  int64_t parameters = 0;  // Elements of initializers and Constant nodes.
  int64_t parameter_bytes = 0;
};

// Of convolutions, matrix products and recurrent layers, in a graph whose types are inferred. An If counts as its
// dearer branch.
struct MultiplyAdds {
  explicit MultiplyAdds(const Graph& graph);

  int64_t count = 0;
  bool complete = true;  // False if a shape or a trip count is unknown.
};

}  // namespace edgeinfer
