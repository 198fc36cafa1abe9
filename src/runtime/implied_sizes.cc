// Shape inference is the judge, so no operator needs a rule for going backwards.
//   1. Infer with the sizes in hand, up to the first node that refuses its operands.
//   2. Take each size of those operands in turn, and find the free dimensions that it follows by doubling them.
//   3. For each number that the node's other operands offer, bisect for the input size that gives it.
//   4. Keep a change that gets past the node, and go on from 1.
#include "runtime/implied_sizes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/checked.h"
#include "onnx/reader.h"
#include "ops/inference.h"
#include "ops/ml/common.h"
#include "ops/table.h"
#include "runtime/load.h"

namespace edgeinfer {
namespace {

constexpr int64_t kMostWork = 3'000'000;  // In nodes inferred: about a second on a PC.
constexpr int64_t kWorkPerAttempt = 200;  // So that a small graph, too, has a limit on attempts.
constexpr int64_t kLargestImpliedSize = 1 << 20;

// Exporters give these to dimensions that have nothing in common.
bool IsRealName(const std::string& name) { return !name.empty() && name != "?" && name != "None"; }

// The sizes that a node's operands, other than `changing`, may demand of that one.
std::vector<int64_t> OfferedSizes(const Node& node, size_t changing) {
  std::vector<int64_t> sizes;
  const auto offer = [&](const Dim& size) {
    if (size.is_number() && size.number() > 0 && std::ranges::count(sizes, size.number()) == 0)
      sizes.push_back(size.number());
  };
  const auto* groups = std::get_if<int64_t>(node.FindAttribute("group"));
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Value* operand = node.input(i);
    if (i == changing || operand == nullptr || !operand->type.shape) continue;
    for (const Dim& size : *operand->type.shape) offer(size);
    if (groups != nullptr && operand->type.shape->size() > 1) offer((*operand->type.shape)[1] * *groups);
    // A shape, such as Reshape's target.
    Dims listed = operand->elements.value_or(Dims());
    const Tensor* constant = operand->constant();
    if (constant != nullptr && constant->dtype() == DType::kInt64 && constant->count() <= int64_t{kMaxRank})
      listed = ToDims(constant->Ints());
    std::erase_if(listed, [](const Dim& size) { return !size.IsAtLeast(1); });
    for (const Dim& size : listed) offer(size);
    offer(Product(listed));
  }
  // The classical models keep their weights in attributes.
  if (node.domain == "ai.onnx.ml" && FindOperator(node) != nullptr) {
    for (const Attribute& attribute : node.attributes) {
      if (const auto* list = std::get_if<std::vector<float>>(&attribute.value)) offer(std::ssize(*list));
    }
    const std::unique_ptr<Operator> op = ParseOperator(node);
    if (const auto* predictor = dynamic_cast<const Predictor*>(op.get()))
      offer(static_cast<int64_t>(predictor->least_features()));
  }
  return sizes;
}

// The least change comes first. 1 comes last, since it broadcasts, and so hides the size that is meant.
std::vector<int64_t> NearestFirst(std::vector<int64_t> sizes, int64_t now) {
  const auto distance = [&](int64_t size) {
    return size == 1 ? HUGE_VAL
                     : std::abs(std::log(static_cast<double>(size) / static_cast<double>(std::max<int64_t>(now, 1))));
  };
  std::erase(sizes, now);
  std::stable_sort(sizes.begin(), sizes.end(), [&](int64_t a, int64_t b) { return distance(a) < distance(b); });
  return sizes;
}

}  // namespace

void ImpliedSizes::ReadGraph() {
  graph_.emplace();
  Diagnosis ignored;  // Some contrib operators cannot be expanded without their weights. Inference passes over them.
  try {
    graph_ = ReadModel(model_.source(), ignored.problems, ReadWeights::kShapesOnly);
  } catch (const Error&) {
    return;  // It was made from a graph, or its file has changed. No size is corrected.
  }
  Graph& graph = *graph_->graph;
  graph.FreezeInputs([](const Value& /*input*/) { return true; });
  ExpandAndValidate(*graph_, ignored);
  for (Node& node : graph.nodes()) nodes_.push_back(&node);
  std::unordered_map<std::string, Value*> named;
  for (Value* input : graph.inputs()) named[input->name] = input;
  for (const InputInfo& input : model_.inputs()) inputs_.push_back(input.has_default ? nullptr : named[input.name]);
}

std::vector<ImpliedSizes::Variable> ImpliedSizes::Variables(const std::vector<Shape>& shapes) const {
  std::vector<Variable> variables;
  std::map<std::pair<std::string, int64_t>, size_t> named;
  for (size_t k = 0; k < shapes.size(); ++k) {
    for (size_t axis = 0; axis < shapes[k].size(); ++axis) {
      const DeclaredDim& dim = (*model_.inputs()[k].shape)[axis];
      if (dim.size) continue;
      const size_t index = IsRealName(dim.name)
                               ? named.try_emplace({dim.name, shapes[k][axis]}, variables.size()).first->second
                               : variables.size();
      if (index == variables.size()) variables.emplace_back();
      variables[index].push_back({k, axis});
    }
  }
  return variables;
}

std::vector<Shape> ImpliedSizes::With(std::vector<Shape> shapes, const Variable& variable, int64_t size) {
  for (const auto& [input, axis] : variable) shapes[input][axis] = size;
  return shapes;
}

// The position of the first node before `end` that refuses its operands, or else `end`.
size_t ImpliedSizes::FirstFault(const std::vector<Shape>& shapes, size_t end) {
  if (work_done_ > kMostWork) return 0;
  for (size_t k = 0; k < inputs_.size(); ++k) {
    if (inputs_[k] != nullptr) inputs_[k]->type.shape = ToDims(shapes[k]);
  }
  size_t position = 0;
  try {
    for (; position < end; ++position) InferNode(*nodes_[position]);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the position says it all.
  }
  work_done_ += kWorkPerAttempt + static_cast<int64_t>(position);
  return position;
}

// Empty if an earlier node refuses these shapes.
std::optional<int64_t> ImpliedSizes::Measure(const std::vector<Shape>& shapes, size_t node, const OperandSize& size) {
  if (FirstFault(shapes, node) < node || work_done_ > kMostWork) return std::nullopt;
  const std::optional<Dims>& dims = nodes_[node]->input(size.operand)->type.shape;
  if (!dims || (size.axis && *size.axis >= dims->size())) return std::nullopt;
  const Dim measured = size.axis ? (*dims)[*size.axis] : Product(*dims);
  return measured.is_number() ? std::optional(measured.number()) : std::nullopt;
}

// The ways to change `size`, best first: all the variables that it follows, which keeps an image square, then each of
// them alone, and then the batch.
std::vector<ImpliedSizes::Variable> ImpliedSizes::MovesFor(size_t node, const OperandSize& size,
                                                           const std::vector<Variable>& variables,
                                                           const std::vector<Shape>& shapes) {
  const std::optional<int64_t> now = Measure(shapes, node, size);
  std::vector<Variable> moves;
  for (const Variable& variable : variables) {
    const int64_t doubled = 2 * shapes[variable[0].input][variable[0].axis];
    if (Measure(With(shapes, variable, doubled), node, size).value_or(now.value_or(0)) != now.value_or(0))
      moves.push_back(variable);
  }
  const auto batches =
      std::stable_partition(moves.begin(), moves.end(), [](const Variable& move) { return move[0].axis > 0; });
  if (batches - moves.begin() > 1) {
    Variable together;
    for (auto move = moves.begin(); move != batches; ++move)
      together.insert(together.end(), move->begin(), move->end());
    moves.insert(moves.begin(), together);
  }
  return moves;
}

// Sets `move` so that `size` becomes `wanted`, if the node then accepts its operands.
bool ImpliedSizes::Reach(int64_t wanted, size_t node, const OperandSize& size, const Variable& move,
                         std::vector<Shape>& shapes) {
  const auto is_enough = [&](int64_t value) {
    return Measure(With(shapes, move, value), node, size).value_or(0) >= wanted;
  };
  int64_t too_small = 0;
  int64_t enough = shapes[move[0].input][move[0].axis];
  for (; !is_enough(enough); enough *= 2) {
    if (enough > kLargestImpliedSize) return false;
    too_small = enough;
  }
  while (enough - too_small > 1) {
    const int64_t middle = (too_small + enough) / 2;
    (is_enough(middle) ? enough : too_small) = middle;
  }
  // Strides map several sizes to one. The model was made for the roundest: 3000, not 2999.
  for (const int64_t multiple : {32, 8, 2, 1}) {
    std::vector<Shape> changed = With(shapes, move, RoundUp(enough, multiple));
    if (FirstFault(changed, node + 1) <= node) continue;
    shapes = std::move(changed);
    return true;
  }
  return false;
}

bool ImpliedSizes::CorrectAt(size_t node, const std::vector<Variable>& variables, std::vector<Shape>& shapes) {
  for (size_t operand = 0; operand < nodes_[node]->input_count(); ++operand) {
    const Value* value = nodes_[node]->input(operand);
    if (value == nullptr || value->constant() != nullptr || FirstFault(shapes, node) < node || !value->type.shape)
      continue;
    const std::vector<int64_t> offered = OfferedSizes(*nodes_[node], operand);
    std::vector<OperandSize> sizes;
    for (size_t axis = value->type.shape->size(); axis-- > 0;) sizes.push_back({operand, axis});
    sizes.push_back({operand, std::nullopt});
    for (const OperandSize& size : sizes) {
      const std::vector<int64_t> candidates = NearestFirst(offered, Measure(shapes, node, size).value_or(0));
      for (const Variable& move : MovesFor(node, size, variables, shapes)) {
        if (std::ranges::any_of(candidates, [&](int64_t wanted) { return Reach(wanted, node, size, move, shapes); }))
          return true;
      }
    }
  }
  return false;
}

bool ImpliedSizes::Correct(std::vector<Shape>& shapes) {
  const std::vector<Variable> variables = Variables(shapes);
  if (variables.empty()) return false;
  if (!graph_) ReadGraph();
  for (bool changed = false;; changed = true) {
    const size_t fault = FirstFault(shapes, nodes_.size());
    if (fault == nodes_.size()) return changed;
    if (work_done_ > kMostWork || !CorrectAt(fault, variables, shapes)) return false;
  }
}

}  // namespace edgeinfer
