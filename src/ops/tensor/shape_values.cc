#include "ops/tensor/shape_values.h"

#include <algorithm>
#include <array>

#include "ops/evaluate.h"
#include "ops/tensor/reshaping.h"

namespace edgeinfer {
namespace {

constexpr int64_t kLongestList = 2 * kMaxRank;
constexpr DTypeSet kSizeTypes = {DType::kInt32, DType::kInt64, DType::kBool};

std::optional<Shape> ListShape(const Value* value) {
  if (value == nullptr || !kSizeTypes.contains(value->type.dtype)) return std::nullopt;
  const std::optional<Shape> shape = value->type.StaticShape();
  return shape && ElementCount(*shape) <= kLongestList ? shape : std::nullopt;
}

// Unknown entries where nothing better is known.
Dims ListOf(const Value& value, const Shape& shape) {
  if (value.constant() != nullptr) return ToDims(value.constant()->Ints());
  return value.elements ? *value.elements : Dims(static_cast<size_t>(ElementCount(shape)));
}

std::optional<Tensor> KnownTensor(const Value& value) {
  if (value.constant() != nullptr) return *value.constant();
  const std::optional<Shape> shape = ListShape(&value);
  const auto numbers = shape && value.elements ? ToNumbers(*value.elements) : std::nullopt;
  if (!shape || !numbers) return std::nullopt;
  return Tensor::FromInts(*numbers).Reshaped(*shape).ConvertedTo(value.type.dtype);
}

// An operator that only moves elements is run on their positions in a list.
void MoveElements(Node& node, const Operator& op) {
  Dims listed;
  std::vector<Tensor> tensors(node.input_count());
  std::vector<const Tensor*> pointers(node.input_count());
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Value* input = node.input(i);
    if (input == nullptr) continue;
    const bool is_data = node.Is("Concat") || (node.Is("Where") ? i > 0 : i == 0);
    if (const std::optional<Shape> shape = ListShape(input); is_data && shape) {
      tensors[i] = Tensor(DType::kInt64, *shape);
      for (int64_t k = 0; k < tensors[i].count(); ++k) tensors[i].SetInteger(k, std::ssize(listed) + k);
      for (const Dim& dim : ListOf(*input, *shape)) listed.push_back(dim);
    } else if (const std::optional<Tensor> known = KnownTensor(*input); !is_data && known) {
      tensors[i] = *known;
    } else {
      return;
    }
    pointers[i] = &tensors[i];
  }
  const std::vector<Tensor> results = Evaluate(op, Inputs(pointers));
  for (size_t k = 0; k < results.size(); ++k) {
    Dims& elements = node.output(k)->elements.emplace();
    for (const int64_t position : results[k].Ints()) elements.push_back(listed[static_cast<size_t>(position)]);
  }
}

Dim Combine(const std::string& type, const Dim& a, const Dim& b) {
  if (type == "Add") return a + b;
  if (type == "Sub") return a - b;
  if (type == "Mul") return a * b;
  if (type == "Div") {
    if (a.is_number() && b.is_number() && b.number() > 0) return a.number() / b.number();
    return b.is_number() ? ExactQuotient(a, b) : Dim();
  }
  if (a == b) return 1;
  return (a - b).IsAtLeast(1) || (b - a).IsAtLeast(1) ? Dim(0) : Dim();
}

void CombineElements(Node& node, const Shape& shape) {
  const std::optional<Shape> left = ListShape(node.input(0));
  const std::optional<Shape> right = ListShape(node.input(1));
  if (!left || !right || shape.size() > 1) return;
  const Dims a = ListOf(*node.input(0), *left);
  const Dims b = ListOf(*node.input(1), *right);
  Dims& elements = node.output()->elements.emplace();
  for (size_t i = 0; i < static_cast<size_t>(ElementCount(shape)); ++i) {
    elements.push_back(Combine(node.op_type, a[a.size() == 1 ? 0 : i], b[b.size() == 1 ? 0 : i]));
  }
}

// Sizes fit 32 bits, but the numbers beside them (a slice's end) may not.
void ForgetWhatWraps(Value& value) {
  if (!value.elements || value.type.dtype != DType::kInt32) return;
  for (Dim& dim : *value.elements) {
    if (dim.is_number() && dim.number() != static_cast<int32_t>(dim.number())) dim = Dim();
  }
}

template <size_t kCount>
bool IsOneOf(const Node& node, const std::array<std::string_view, kCount>& types) {
  return std::find(types.begin(), types.end(), node.op_type) != types.end();
}

}  // namespace

void PropagateShapeValues(Node& node, const Operator& op) {
  static constexpr std::array<std::string_view, 12> kMoving = {"Concat",   "Expand",    "Flatten",   "Gather",
                                                               "Identity", "Reshape",   "Slice",     "Split",
                                                               "Squeeze",  "Transpose", "Unsqueeze", "Where"};
  static constexpr std::array<std::string_view, 5> kArithmeticOps = {"Add", "Sub", "Mul", "Div", "Equal"};

  const std::optional<Shape> shape = ListShape(node.output());
  if (!shape || !node.domain.empty()) return;
  Value& output = *node.output();
  const Value* input = node.input(0);
  if (node.Is("Constant")) {
    output.elements = ToDims(Evaluate(op, Inputs({}))[0].Ints());
  } else if (node.Is("Shape") && input->type.shape) {
    output.elements = op.as<ShapeOf>().Select(*input->type.shape);
  } else if (node.Is("Size") && input->type.shape) {
    output.elements = Dims{Product(*input->type.shape)};
  } else if (node.Is("Cast") && ListShape(input) && output.type.dtype != DType::kBool) {
    output.elements = ListOf(*input, *shape);
  } else if (node.Is("ReduceProd") && input->elements && ElementCount(*shape) == 1) {
    output.elements = Dims{Product(*input->elements)};
  } else if (IsOneOf(node, kArithmeticOps)) {
    CombineElements(node, *shape);
  } else if (IsOneOf(node, kMoving)) {
    MoveElements(node, op);
  }
  ForgetWhatWraps(output);
}

}  // namespace edgeinfer
