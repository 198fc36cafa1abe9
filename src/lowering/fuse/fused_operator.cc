#include "lowering/fuse/fused_operator.h"

#include <algorithm>
#include <list>
#include <unordered_map>

#include "ops/evaluate.h"

namespace edgeinfer {
namespace {

struct FusedOperator : Operator {
  struct Part {
    std::string description;
    std::unique_ptr<Operator> op;
    std::vector<size_t> inputs;  // The step's own inputs come first, and then each part's outputs.
  };

  explicit FusedOperator(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    std::vector<Operand> values;
    for (size_t i = 0; i < in.size(); ++i) values.push_back(in[i]);
    for (const Part& part : parts) {
      std::vector<Operand> operands;
      for (const size_t input : part.inputs) operands.push_back(values[input]);
      const auto infer = [&] { return part.op->InferOutputs(Operands(std::move(operands))); };
      for (TensorType& type : InContext([&] { return part.description; }, infer)) {
        values.emplace_back().present = true;
        values.back().type = std::move(type);
      }
    }
    out[0] = values.back().type;
  }

  void Run(Inputs in, Outputs out) const override {
    std::vector<const Tensor*> values(in.pointers().begin(), in.pointers().end());
    std::list<Tensor> results;
    for (const Part& part : parts) {
      std::vector<const Tensor*> operands;
      for (const size_t input : part.inputs) operands.push_back(values[input]);
      for (Tensor& result : Evaluate(*part.op, Inputs(operands)))
        values.push_back(&results.emplace_back(std::move(result)));
    }
    out[0].CopyFrom(results.back());
  }

  std::vector<Part> parts;
};

constexpr OpSpec kSpec = {"edgeinfer.Fused", 1, "x*>X", kAnyType, Parse<FusedOperator>};

}  // namespace

bool IsComputedBy(const std::vector<FusedNode>& members, const Value* value) {
  return value != nullptr && std::any_of(members.begin(), members.end(),
                                         [&](const FusedNode& member) { return member.node == value->producer(); });
}

std::vector<Use> FusedInputs(const std::vector<FusedNode>& members) {
  std::vector<Use> inputs;
  for (const FusedNode& member : members) {
    for (size_t i = 0; i < member.node->input_count(); ++i) {
      if (!IsComputedBy(members, member.node->input(i))) inputs.push_back({member.node, i});
    }
  }
  return inputs;
}

std::unique_ptr<Operator> MakeFusedOperator(std::vector<FusedNode>& members) {
  if (members.size() == 1) return std::move(members[0].op);
  Node stand_in(members[0].node->graph());
  stand_in.AddOutput("");
  std::unique_ptr<Operator> op = ParseOperator(stand_in, kSpec);
  size_t next_input = 0;
  size_t next_output = FusedInputs(members).size();
  std::unordered_map<const Value*, size_t> computed;
  for (FusedNode& member : members) {
    FusedOperator::Part part{ToString(*member.node), std::move(member.op)};
    for (const Value* input : member.node->inputs())
      part.inputs.push_back(computed.contains(input) ? computed[input] : next_input++);
    for (const Value* output : member.node->outputs()) computed[output] = next_output++;
    static_cast<FusedOperator&>(*op).parts.push_back(std::move(part));
  }
  return op;
}

}  // namespace edgeinfer
