// Replaces each call of a model-local function by a copy of its body:
//   1. Bind the body's inputs to the call's, and its attribute references to the call's attributes or the defaults.
//   2. Copy the nodes in front of the call, within a budget that stops a small file from expanding without bound.
//   3. Drop the functions that nothing calls any more.
#include <unordered_map>
#include <unordered_set>

#include "base/memory.h"
#include "graph/walk.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// The memory that copies of a node's lists and texts take. Tensors are shared.
struct BytesToCopy {
  int64_t operator()(const std::string& text) const { return std::ssize(text); }
  int64_t operator()(const UnparsedAttribute& attribute) const { return std::ssize(attribute.bytes); }
  template <typename T>
  int64_t operator()(const std::vector<T>& items) const {
    int64_t bytes = std::ssize(std::as_bytes(std::span(items)));
    for (const T& item : items) bytes += (*this)(item);
    return bytes;
  }
  int64_t operator()(const Attribute& attribute) const {
    return (*this)(attribute.name) + std::visit(*this, attribute.value);
  }
  int64_t operator()(const Node& node) const {
    int64_t bytes = int64_t{sizeof node} + (*this)(node.attributes) + (*this)(node.inputs());
    for (const std::string* text : {&node.name, &node.domain, &node.op_type, &node.overload}) bytes += (*this)(*text);
    for (const Value* output : node.outputs())
      bytes += output != nullptr ? int64_t{sizeof(Value)} + (*this)(output->name) : 0;
    return bytes;
  }
  template <typename Small>
  int64_t operator()(const Small& /*value*/) const {
    return 0;
  }
};

// Functions that each call the next twice turn a small file into any amount of nodes, or of copied attributes.
class ExpansionBudget {
 public:
  void Spend(const Node& copy) {
    Require(++nodes_ <= kMaxNodes, "its functions expand to more than the limit of {} nodes", kMaxNodes);
    bytes_ += BytesToCopy()(copy);
    InContext([] { return "expanding its functions"; }, [&] { RequireMachineCanHold(bytes_); });
  }

 private:
  int64_t nodes_ = 0;
  int64_t bytes_ = 0;
};

// Copies a function's body for one call.
class Instantiation {
 public:
  Instantiation(const Function& function, Node& call, ExpansionBudget& budget)
      : function_(function), call_(call), budget_(budget) {
    const std::vector<Value*>& parameters = function.body->inputs();
    Require(call.input_count() <= parameters.size() && call.output_count() <= function.body->outputs().size(),
            "{} has more inputs or outputs than the function", call);
    for (size_t i = 0; i < parameters.size(); ++i) copies_[parameters[i]] = call.input(i);
  }

  void ReplaceCall() {
    CopyNodes(*function_.body, call_.graph(), &call_);
    for (size_t k = 0; k < call_.output_count(); ++k) {
      if (call_.output(k) != nullptr) call_.output(k)->ReplaceUsesWith(Required(*function_.body->outputs()[k]));
    }
    call_.graph().Erase(call_);
  }

 private:
  Value& Required(const Value& original) {
    Value* copy = copies_[&original];
    if (copy == nullptr) Fail("{} omits '{}', which the function returns", call_, original.name);
    return *copy;
  }

  const AttributeValue* Resolve(const AttributeValue& value) const {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (reference == nullptr) return &value;
    if (const AttributeValue* given = call_.FindAttribute(reference->name)) return given;
    for (const Attribute& fallback : function_.defaults) {
      if (fallback.name == reference->name) return &fallback.value;
    }
    return nullptr;
  }

  void CopyGraph(const Graph& from, Graph& to) {
    to.name = from.name;
    for (const Value* input : from.inputs()) copies_[input] = &to.AddInput(*input->declared);
    for (const Value& leaf : from.leaves()) {
      if (leaf.constant() != nullptr) copies_[&leaf] = &to.AddConstant(leaf.name, *leaf.constant());
    }
    CopyNodes(from, to, nullptr);
    for (size_t k = 0; k < from.outputs().size(); ++k) to.AddOutput(Required(*from.outputs()[k]), from.output_infos[k]);
  }

  void CopyNodes(const Graph& from, Graph& to, Node* before) {
    for (const Node& original : from.nodes()) {
      Node& copy = to.AddNode(before);
      copy.name =
          call_.name.empty() || original.name.empty() ? call_.name + original.name : call_.name + "/" + original.name;
      copy.domain = original.domain;
      copy.op_type = original.op_type;
      copy.overload = original.overload;
      copy.opset = original.opset;
      for (const Value* input : original.inputs()) copy.SetInput(copy.input_count(), copies_[input]);
      for (const Attribute& attribute : original.attributes) {
        if (const AttributeValue* value = Resolve(attribute.value)) copy.attributes.push_back({attribute.name, *value});
      }
      for (const Subgraph& subgraph : original.subgraphs())
        CopyGraph(*subgraph.graph, copy.AddSubgraph(subgraph.attribute));
      for (const Value* output : original.outputs()) {
        output != nullptr ? void(copies_[output] = &copy.AddOutput(output->name)) : copy.AddOmittedOutput();
      }
      budget_.Spend(copy);
    }
  }

  const Function& function_;
  Node& call_;
  ExpansionBudget& budget_;
  std::unordered_map<const Value*, Value*> copies_;
};

// A saved model has one version per domain.
bool AdoptOpsets(Model& model, const Function& function) {
  for (const auto& [domain, version] : function.opsets) {
    const auto found = model.opsets.find(domain);
    if (found != model.opsets.end() && found->second != version) return false;
  }
  model.opsets.insert(function.opsets.begin(), function.opsets.end());
  return true;
}

void DropUncalledFunctions(Model& model) {
  std::unordered_set<const Function*> called;
  std::vector<const Graph*> pending = {model.graph.get()};
  while (!pending.empty()) {
    const Graph* graph = pending.back();
    pending.pop_back();
    ForEachNode(*graph, [&](const Node& node) {
      const Function* function = model.FindFunction(node);
      if (function != nullptr && called.insert(function).second) pending.push_back(function->body.get());
    });
  }
  std::vector<Function> kept;
  for (Function& function : model.functions) {
    if (called.contains(&function)) kept.push_back(std::move(function));
  }
  model.SetFunctions(std::move(kept));
}

int NestingOf(const Graph& graph) { return graph.owner() == nullptr ? 0 : 1 + NestingOf(graph.owner()->graph()); }

void InlineFunctions(PassContext& context) {
  Model& model = context.model;
  ExpansionBudget budget;
  for (int depth = 0; !model.functions.empty(); ++depth) {
    std::vector<Node*> calls;
    ForEachNode(*model.graph, [&](Node& node) {
      const Function* function = model.FindFunction(node);
      if (function == nullptr) return;
      if (!node.subgraphs().empty())
        return context.NoteDeclined(kInlineFunctions.name, node, "a graph is passed as an attribute");
      if (context.purpose == Purpose::kRun || AdoptOpsets(model, *function)) return calls.push_back(&node);
      context.NoteDeclined(kInlineFunctions.name, node, "the function's opset differs from the model's");
    });
    if (calls.empty()) break;
    for (Node* call : calls) {
      Require(std::max(depth, NestingOf(call->graph())) < kMaxNesting,
              "{}: functions are recursive, or nested more than {} deep, which is the limit", *call, kMaxNesting);
      context.NoteApplied(kInlineFunctions.name, *call);
      Instantiation(*model.FindFunction(*call), *call, budget).ReplaceCall();
    }
  }
  if (!model.functions.empty()) DropUncalledFunctions(model);
}

}  // namespace

const Pass kInlineFunctions = {
    .name = "inline-functions",
    .description = "Replaces calls of model-local functions by their bodies",
    .run = InlineFunctions,
};

}  // namespace edgeinfer
