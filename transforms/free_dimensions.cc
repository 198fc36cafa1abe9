#include "transforms/free_dimensions.h"

#include <strings.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace edgeinfer {
namespace {

std::vector<DeclaredDim*> FreeDimensions(const std::vector<ValueInfo*>& infos) {
  std::vector<DeclaredDim*> dims;
  for (ValueInfo* info : infos) {
    if (!info->shape) continue;
    for (DeclaredDim& dim : *info->shape) {
      if (!dim.size) dims.push_back(&dim);
    }
  }
  return dims;
}

[[noreturn]] void FailUnknownDimension(std::string_view wanted, const std::vector<DeclaredDim*>& dims) {
  std::set<std::string> names;
  bool has_unnamed = false;
  for (const DeclaredDim* dim : dims) {
    if (!dim->name.empty()) names.insert("'" + dim->name + "'");
    if (!dim->denotation.empty()) names.insert("'" + dim->denotation + "' (a denotation)");
    has_unnamed = has_unnamed || dim->name.empty();
  }
  Fail("no input has a free dimension '{}'; {}{}", wanted,
       names.empty() ? "the model has no named free dimensions" : "the free dimensions are " + Join(names, ", "),
       has_unnamed ? ". Set unnamed ones with --input-shape" : "");
}

void Fix(DeclaredDim& dim, int64_t size) {
  Require(dim.size.value_or(size) == size, "the dimension '{}' is set to both {} and {}", dim.name,
          dim.size.value_or(0), size);
  dim.size = size;
}

ValueInfo& FindInput(const Graph& graph, std::string_view name) {
  std::vector<std::string> names;
  ValueInfo* last = nullptr;
  for (const Value* input : graph.inputs()) {
    if (input->declared->name == name) return *input->declared;
    if (input->initializer() != nullptr) continue;
    last = input->declared.get();
    names.push_back("'" + last->name + "'");
  }
  if (name.empty() && names.size() == 1) return *last;
  Fail("{}; the inputs are {}",
       name.empty() ? "say which input the shape is for, as NAME=SHAPE" : fmt::format("there is no input '{}'", name),
       Join(names, ", "));
}

void ApplyInputShape(const ei_input_shape& wanted, ValueInfo& info) {
  const std::span<const int64_t> sizes(wanted.dims, wanted.rank);
  std::vector<DeclaredDim> dims = info.shape.value_or(std::vector<DeclaredDim>(sizes.size()));
  bool fits = dims.size() == sizes.size();
  for (size_t axis = 0; fits && axis < sizes.size(); ++axis) {
    if (sizes[axis] < 0) continue;
    fits = dims[axis].size.value_or(sizes[axis]) == sizes[axis];
    dims[axis].size = sizes[axis];
  }
  Require(fits, "input '{}' is {}, so it cannot have shape {}; only free dimensions can be set", info.name, info,
          FormatInts(sizes));
  // In place, as pointers to the dimensions are still held.
  if (!info.shape) info.shape.emplace(dims.size());
  std::copy(dims.begin(), dims.end(), info.shape->begin());
}

// Every free size of every output is looked up in this list, so it is kept short. A name is only a hint there.
std::vector<std::pair<Dim, std::string>> NamedInputSizes(const Graph& graph) {
  constexpr size_t kMostNames = 1000;
  std::vector<std::pair<Dim, std::string>> named;
  for (const Value* input : graph.inputs()) {
    if (!input->type.shape || !input->declared->shape || named.size() >= kMostNames) continue;
    for (size_t axis = 0; axis < std::min(input->type.shape->size(), input->declared->shape->size()); ++axis) {
      const std::string& name = (*input->declared->shape)[axis].name;
      if (!name.empty()) named.emplace_back((*input->type.shape)[axis], name);
    }
  }
  return named;
}

}  // namespace

void OverrideFreeDimensions(Graph& graph, const TransformConfig& config) {
  std::vector<ValueInfo*> infos;
  for (const Value* input : graph.inputs()) infos.push_back(input->declared.get());
  const std::vector<DeclaredDim*> of_inputs = FreeDimensions(infos);
  for (ValueInfo& output : graph.output_infos) infos.push_back(&output);
  const std::vector<DeclaredDim*> all = FreeDimensions(infos);

  for (const ei_dim_override& entry : config.dim_overrides()) {
    bool found = false;
    for (DeclaredDim* dim : of_inputs) {
      // ONNX Runtime compares denotations in any case.
      if (entry.kind == EI_DIM_BY_NAME ? dim->name != entry.name : strcasecmp(dim->denotation.c_str(), entry.name) != 0)
        continue;
      Fix(*dim, entry.value);
      found = true;
    }
    if (!found) FailUnknownDimension(entry.name, of_inputs);
  }
  for (const ei_input_shape& entry : config.input_shapes()) ApplyInputShape(entry, FindInput(graph, entry.name));

  // ONNX says that dimensions of one name are equal, so the rest follow, unless the sizes given show otherwise.
  std::map<std::string, std::set<int64_t>> sizes;
  for (const DeclaredDim* dim : of_inputs) {
    if (dim->size && !dim->name.empty() && dim->name != "?" && dim->name != "None") sizes[dim->name].insert(*dim->size);
  }
  for (DeclaredDim* dim : all) {
    const auto found = sizes.find(dim->name);
    if (!dim->size && found != sizes.end() && found->second.size() == 1) dim->size = *found->second.begin();
  }
}

void DeclareInferredOutputs(Graph& graph) {
  const std::vector<std::pair<Dim, std::string>> named = NamedInputSizes(graph);
  const auto input_name = [&](const Dim& dim) {
    const auto found = std::find_if(named.begin(), named.end(), [&](const auto& entry) { return entry.first == dim; });
    return found != named.end() ? found->second : "";
  };
  for (size_t k = 0; k < graph.outputs().size(); ++k) {
    const TensorType& type = graph.outputs()[k]->type;
    ValueInfo& info = graph.output_infos[k];
    if (!info.is_tensor || kContainers.contains(type.dtype)) continue;
    if (info.dtype == DType::kUndefined) info.dtype = type.dtype;
    if (!type.shape) continue;
    if (!info.shape || info.shape->size() != type.shape->size()) info.shape.emplace(type.shape->size());
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dim& proved = (*type.shape)[axis];
      DeclaredDim& dim = (*info.shape)[axis];
      if (proved.is_number()) dim.size = proved.number();
      if (!dim.size && dim.name.empty()) dim.name = input_name(proved);
    }
  }
}

}  // namespace edgeinfer
