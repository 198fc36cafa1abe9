#include "fuzz/graph_mutator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "fuzz/targets.h"
#include "graph/walk.h"
#include "onnx/writer.h"
#include "ops/table.h"
#include "runtime/load.h"
#include "support/dice.h"
#include "support/graph_text.h"

namespace edgeinfer {
namespace {

constexpr int64_t kMostElements = 512;

// By operator, the attributes that any model so far had. No table lists them, as each operator reads its own.
std::map<std::string, std::vector<Attribute>> known_attributes;

void LearnAttributes(const Node& node) {
  constexpr size_t kMostKept = 100;
  if (FindOperator(node) == nullptr && node.domain != "com.microsoft") return;
  std::vector<Attribute>& known = known_attributes[QualifiedType(node)];
  for (const Attribute& attribute : node.attributes) {
    const auto is_like = [&](const Attribute& other) {
      return other.name == attribute.name && (!std::holds_alternative<std::string>(other.value) || other == attribute);
    };
    if (known.size() < kMostKept && std::none_of(known.begin(), known.end(), is_like)) known.push_back(attribute);
  }
}

class Mutator {
 public:
  Mutator(Model& model, unsigned seed) : model_(model), dice_(seed) {
    ForEachNode(*model.graph, [&](Node& node) {
      LearnAttributes(node);
      nodes_.push_back(&node);
    });
  }

  void Mutate() {
    using Mutation = void (Mutator::*)(Node&);
    for (int left = dice_.From({1, 1, 1, 2, 2, 3, 5}); left > 0 && !nodes_.empty(); --left) {
      const auto mutation = dice_.From<Mutation>(
          {&Mutator::ChangeAttribute, &Mutator::ChangeAttribute, &Mutator::ChangeAttribute, &Mutator::AddAttribute,
           &Mutator::AddAttribute, &Mutator::ChangeOperand, &Mutator::ChangeOperand, &Mutator::ChangeOperand,
           &Mutator::ChangeOperand, &Mutator::ChangeSizeEverywhere, &Mutator::ChangeSizeEverywhere,
           &Mutator::ChangeTypeEverywhere, &Mutator::Rewire, &Mutator::ChangeOperator, &Mutator::ChangeOutputs,
           &Mutator::InsertNode, &Mutator::LoosenInput, &Mutator::ChangeOpset});
      (this->*mutation)(*Pick(nodes_));
    }
  }

 private:
  template <typename List>
  auto Pick(List& list) -> decltype(list[0]) {
    return list[static_cast<size_t>(dice_.Between(0, std::ssize(list) - 1))];
  }

  int64_t HostileInt(int64_t old) {
    switch (dice_.Between(0, 5)) {
      case 0:
        return dice_.From({INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1});
      case 1: {
        const int64_t power = int64_t{1} << dice_.From({7, 8, 15, 16, 20, 30, 31, 31, 32, 32, 33, 53, 61, 62});
        return (power + dice_.Between(-1, 1)) * (dice_.OneIn(4) ? -1 : 1);
      }
      case 2:
        return old % 1'000'000 + dice_.From({-1, 1});
      default:
        return dice_.Between(-3, 8);
    }
  }

  float HostileFloat() {
    using Limits = std::numeric_limits<float>;
    const float size = dice_.From({0.0F, 0.0F, 0.5F, 1.0F, 1.5F, 3.0F, 256.0F, 0x1p31F, 0x1p63F, 1e-10F, Limits::max(),
                                   Limits::min(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()});
    return dice_.OneIn(3) ? -size : size;
  }

  DType AnyType() { return static_cast<DType>(dice_.OneIn(8) ? dice_.Between(1, 26) : dice_.Between(1, 13)); }

  template <typename T, typename Change>
  void ChangeList(std::vector<T>& list, const Change& change) {
    const int64_t kind = dice_.Between(0, 7);
    if (list.empty() || kind == 0) return list.push_back(change(T()));
    if (kind == 1) return list.pop_back();
    if (kind == 2) return std::fill(list.begin(), list.end(), change(list[0]));
    if (kind == 3) return std::swap(list[0], Pick(list));
    T& item = Pick(list);
    item = change(item);
  }

  // The elements of `old`, repeated or cut.
  static Tensor Recast(const Tensor& old, DType dtype, const Shape& shape) {
    Tensor tensor = Tensor::Zeros(dtype, shape);
    const bool converts = kArithmetic.contains(dtype) && kArithmetic.contains(old.dtype());
    const Tensor source = converts ? old.ConvertedTo(dtype) : old;
    for (int64_t i = 0; i < tensor.count() && old.count() > 0 && source.dtype() == dtype; ++i)
      tensor.SetElement(i, source, i % old.count());
    return tensor;
  }

  Tensor Changed(const Tensor& old) {
    if (dice_.OneIn(10)) return Recast(old, AnyType(), old.shape());
    if (dice_.OneIn(3) || old.count() == 0 || !kArithmetic.contains(old.dtype())) {
      std::vector<int64_t> sizes(old.shape().begin(), old.shape().end());
      ChangeList(sizes, [&](int64_t /*size*/) { return dice_.From({0, 0, 1, 1, 2, 3, 4, 5}); });
      // An empty tensor can have any other sizes.
      if (ElementCount(sizes) == 0 && dice_.OneIn(3)) Pick(sizes) = HostileInt(0) & INT64_MAX;
      Require(ElementCount(sizes) <= kMostElements, "too large");
      return Recast(old, old.dtype(), Shape(sizes));
    }
    Tensor tensor = old.Clone();
    const int64_t first = dice_.Between(0, tensor.count() - 1);
    IsFloat(old.dtype()) ? tensor.SetReal(first, HostileFloat())
                         : tensor.SetInteger(first, HostileInt(old.Integer(first)));
    for (int64_t i = dice_.OneIn(4) ? 0 : tensor.count(); i < tensor.count(); ++i) {
      if (i != first) tensor.SetElement(i, tensor, first);
    }
    return tensor;
  }

  void Change(AttributeValue& value) {
    if (auto* number = std::get_if<int64_t>(&value)) *number = HostileInt(*number);
    if (auto* real = std::get_if<float>(&value)) *real = HostileFloat();
    if (auto* tensor = std::get_if<Tensor>(&value)) *tensor = Changed(*tensor);
    if (auto* list = std::get_if<std::vector<int64_t>>(&value))
      ChangeList(*list, [&](int64_t old) { return HostileInt(old); });
    if (auto* list = std::get_if<std::vector<float>>(&value)) ChangeList(*list, [&](float) { return HostileFloat(); });
    if (auto* list = std::get_if<std::vector<std::string>>(&value))
      ChangeList(*list, [&](const std::string& old) { return list->empty() ? old : Pick(*list); });
    if (auto* text = std::get_if<std::string>(&value); text != nullptr && !text->empty())
      Pick(*text) = dice_.From({Pick(*text), '.', ',', ' ', 'z'});
  }

  void ChangeAttribute(Node& node) {
    if (node.attributes.empty()) return ChangeOperand(node);
    Attribute& attribute = Pick(node.attributes);
    dice_.OneIn(10) ? node.EraseAttribute(std::string(attribute.name)) : Change(attribute.value);
  }

  void AddAttribute(Node& node) {
    std::vector<Attribute>& known = known_attributes[QualifiedType(node)];
    if (known.empty()) return ChangeOperand(node);
    Attribute attribute = Pick(known);
    if (!std::holds_alternative<std::string>(attribute.value) && dice_.OneIn(2)) Change(attribute.value);
    node.SetAttribute(attribute.name, attribute.value);
  }

  // As a constant, or as the default of a new input, which the target then passes at run time.
  Value& AddLeaf(const Tensor& tensor, bool as_input) {
    if (!as_input) return model_.graph->AddConstant("c", tensor);
    ValueInfo info{.name = fmt::format("in{}", dice_.Between(0, 9999)), .dtype = tensor.dtype()};
    info.shape.emplace();
    for (const int64_t size : tensor.shape()) info.shape->push_back({size});
    return model_.graph->AddInput(std::move(info), tensor);
  }

  void Replace(Value& old, const Tensor& tensor, bool as_input) {
    old.ReplaceUsesWith(AddLeaf(tensor, as_input));
    if (old.is_input()) old.graph().FreezeInputs([&](const Value& input) { return &input == &old; });
    if (old.constant() != nullptr) old.graph().EraseConstant(old);
  }

  void ChangeOperand(Node& node) {
    Value* operand = node.inputs().empty() ? nullptr : Pick(node.inputs());
    if (operand == nullptr || operand->initializer() == nullptr) return ChangeSizeEverywhere(node);
    const bool moves = dice_.OneIn(5);
    Replace(*operand, moves ? *operand->initializer() : Changed(*operand->initializer()), operand->is_input() != moves);
  }

  template <typename Change>
  void ChangeEverySource(const Change& change) {
    std::vector<Value*> sources;
    for (Value& source : model_.graph->leaves()) sources.push_back(&source);
    for (Value* source : sources) {
      if (source->initializer() == nullptr) continue;
      const Tensor changed = change(*source->initializer());
      if (!changed.SameTypeAndShape(*source->initializer())) Replace(*source, changed, source->is_input());
    }
  }

  // Sizes that were equal stay so, which keeps most nodes valid.
  void ChangeSizeEverywhere(Node& /*node*/) {
    const int64_t from = dice_.Between(1, 5);
    const int64_t to = dice_.From({0, 0, 1, 1, 2, 7, 17});
    ChangeEverySource([&](const Tensor& old) {
      Shape shape = old.shape();
      std::replace(shape.begin(), shape.end(), from, to);
      const bool is_list = old.dtype() == DType::kInt64 && old.rank() == 1;
      return is_list || ElementCount(shape) > kMostElements ? old : Recast(old, old.dtype(), shape);
    });
    for (Value* input : model_.graph->inputs()) {
      if (input->initializer() != nullptr || !input->declared->shape) continue;
      for (DeclaredDim& dim : *input->declared->shape) dim.size = dim.size == from ? to : dim.size;
    }
  }

  void ChangeTypeEverywhere(Node& node) {
    const DType from = node.input(0) != nullptr ? node.input(0)->type.dtype : DType::kFloat32;
    const DType to = AnyType();
    ChangeEverySource([&](const Tensor& old) { return old.dtype() == from ? Recast(old, to, old.shape()) : old; });
    for (Value* input : model_.graph->inputs()) {
      if (input->declared->dtype == from) input->declared->dtype = to;
    }
  }

  void LoosenInput(Node& /*node*/) {
    if (model_.graph->inputs().empty()) return;
    auto& shape = Pick(model_.graph->inputs())->declared->shape;
    if (!shape || shape->empty() || dice_.OneIn(3)) return shape.reset();
    Pick(*shape) = dice_.OneIn(4) ? DeclaredDim{HostileInt(1)} : DeclaredDim{std::nullopt, "N"};
  }

  // One that comes before `node`, or a new one.
  Value* AnyValue(Node& node) {
    std::vector<Value*> values;
    for (Value& source : node.graph().leaves()) values.push_back(&source);
    for (const Node* earlier = &node.graph().nodes().front(); earlier != &node; earlier = earlier->next())
      values.push_back(earlier->output());
    if (!values.empty() && dice_.OneIn(2)) return Pick(values);
    const DType dtype = dice_.From({DType::kFloat32, DType::kInt64, DType::kInt64, DType::kInt32, DType::kBool});
    const Shape shape(static_cast<size_t>(dice_.Between(0, 1)), dice_.Between(0, 4));
    return &AddLeaf(RandomTensor(dtype, shape, static_cast<unsigned>(dice_.Between(0, 999))), dice_.OneIn(2));
  }

  void Rewire(Node& node) {
    node.SetInput(static_cast<size_t>(dice_.Between(0, std::ssize(node.inputs()))),
                  dice_.OneIn(4) ? nullptr : AnyValue(node));
  }

  // To one with the same signature, so that the operands still fit.
  void ChangeOperator(Node& node) {
    const OpSpec* old = FindOperator(node);
    std::vector<std::string_view> names;
    for (const OpSpec* spec : AllOperators()) {
      if (old != nullptr && spec->signature == old->signature && spec->name.find('.') == std::string_view::npos)
        names.push_back(spec->name);
    }
    if (names.empty()) return;
    node.domain.clear();
    node.op_type = Pick(names);
    const std::vector<Attribute>& known = known_attributes[node.op_type];
    std::erase_if(node.attributes, [&](const Attribute& attribute) {
      return std::none_of(known.begin(), known.end(),
                          [&](const Attribute& other) { return other.name == attribute.name; });
    });
  }

  void ChangeOutputs(Node& node) {
    if (dice_.OneIn(4)) node.AddOmittedOutput();
    Value& value = node.output() != nullptr && dice_.OneIn(2) ? *node.output() : node.AddOutput("extra");
    if (&node.graph() == model_.graph.get() && !dice_.OneIn(3))
      model_.graph->AddOutput(value, {.name = fmt::format("out{}", dice_.Between(100, 9999))});
  }

  // Before one input of `node`: a repeat of it, or an operator that passes and layouts look for.
  void InsertNode(Node& node) {
    if (node.input(0) == nullptr || !node.subgraphs().empty()) return;
    Node& added = node.graph().AddNode(&node);
    if (dice_.OneIn(2)) {
      added.op_type = dice_.From({"Identity", "Transpose", "Relu", "Shape", "Flatten", "Squeeze", "GlobalAveragePool",
                                  "NonZero", "ReduceSum", "Neg", "Sigmoid", "Dropout"});
      added.SetInput(0, node.input(0));
    } else {
      added.domain = node.domain;
      added.op_type = node.op_type;
      added.attributes = node.attributes;
      added.SetInputs(node.inputs());
    }
    node.SetInput(0, &added.AddOutput("added"));
  }

  void ChangeOpset(Node& /*node*/) { model_.opsets[""] = dice_.Between(6, kNewestOpset); }

  Model& model_;
  Dice dice_;
  std::vector<Node*> nodes_;
};

}  // namespace

std::string MutateGraph(ByteSpan model, unsigned seed) {
  std::string bytes;
  IsAccepted([&] {
    Model parsed = ReadWholeModel(ModelSource::FromBytes(std::string(AsText(model))));
    IsAccepted([&] { Mutator(parsed, seed).Mutate(); });
    bytes = SerializeModel(parsed);
  });
  return bytes;
}

}  // namespace edgeinfer
