#include "graph/model.h"

namespace edgeinfer {

void Model::SetFunctions(std::vector<Function> all) {
  functions = std::move(all);
  function_index.clear();
  for (size_t i = 0; i < functions.size(); ++i) {
    function_index.insert({{functions[i].domain, functions[i].name, functions[i].overload}, i});
  }
}

const Function* Model::FindFunction(const Node& call) const {
  if (functions.empty()) return nullptr;
  const auto found = function_index.find({call.domain, call.op_type, call.overload});
  return found != function_index.end() ? &functions[found->second] : nullptr;
}

}  // namespace edgeinfer
