#include "lowering/lower.h"

#include <unordered_map>

#include "base/memory.h"
#include "graph/walk.h"
#include "lowering/fuse/chain_kernel.h"
#include "lowering/fuse/fused_operator.h"
#include "lowering/rewrites/rewrites.h"
#include "lowering/select/kernel_table.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// A Loop that never runs must still give its stacked outputs a shape, and only the declaration can tell it.
TensorType WithDeclaredSizes(TensorType type, const ValueInfo& declared) {
  if (type.dtype == DType::kUndefined) type.dtype = declared.dtype;
  if (type.StaticShape() || !declared.shape || declared.shape->size() > kMaxRank) return type;
  type.shape.emplace();
  for (const DeclaredDim& dim : *declared.shape) type.shape->push_back(dim.size ? Dim(*dim.size) : Dim());
  return type;
}

class ProgramBuilder {
 public:
  ProgramBuilder(Graph& graph, KernelSet kernels, const KernelOptions& options)
      : graph_(graph), kernels_(kernels), options_(options) {}

  // Fills `captures` with the outer values that the program takes after its own inputs.
  Program Build(std::vector<Value*>& captures) && {
    for (Value* input : graph_.inputs()) program_.input_types.push_back(input->type);
    std::vector<Value*> inputs = graph_.inputs();
    for (Value* capture : Captures(graph_)) {
      if (capture->constant() != nullptr) continue;
      inputs.push_back(capture);
      captures.push_back(capture);
      ++program_.capture_count;
    }
    for (const Value* input : inputs) program_.inputs.push_back(SlotOf(input));
    if (kernels_ == KernelSet::kFast) fusions_ = FindFusions(graph_);
    for (Node& node : graph_.nodes()) InContext([&] { return ToString(node); }, [&] { Visit(node); });
    for (size_t k = 0; k < graph_.outputs().size(); ++k) {
      program_.outputs.push_back(SlotOf(graph_.outputs()[k]));
      program_.output_types.push_back(WithDeclaredSizes(graph_.outputs()[k]->type, graph_.output_infos[k]));
    }
    return std::move(program_);
  }

 private:
  Slot AddSlot(Tensor constant) {
    program_.constants.push_back(std::move(constant));
    return program_.constants.size() - 1;
  }

  Slot SlotOf(const Value* value) {
    if (value == nullptr) return kNoSlot;
    const auto [entry, is_new] = slots_.try_emplace(value);
    if (is_new) entry->second = AddSlot(value->constant() != nullptr ? *value->constant() : Tensor());
    return entry->second;
  }

  Slot Release(Node& node, size_t i) {
    Value& weights = *node.input(i);
    const Slot layout = AddSlot({weights.constant()->dtype(), weights.constant()->shape(), nullptr});
    node.SetInput(i, nullptr);
    if (!weights.uses().empty()) return layout;
    freed_bytes_ += weights.constant()->byte_count();
    weights.graph().EraseConstant(weights);
    if (freed_bytes_ >= kMostFreedBytesHeld) {
      ReleaseFreedMemory();
      freed_bytes_ = 0;
    }
    return layout;
  }

  static Step StepNamedFor(const Node& node) {
    Step step;
    step.description = ToString(node);
    step.name = node.name.empty() && node.output() != nullptr ? node.output()->name : node.name;
    step.op_type = node.op_type;
    return step;
  }

  void Visit(Node& node) {
    const auto index = fusions_.index_of_member.find(&node);
    if (index == fusions_.index_of_member.end()) return AddStep(node);
    Fusion& fusion = fusions_.all[index->second];
    if (&node == fusion.members.back().node) AddFused(fusion);
  }

  void AddFused(Fusion& fusion) {
    std::vector<FusedNode>& members = fusion.members;
    Step step = StepNamedFor(*fusion.namesake);
    if (members.size() > 1) step.description = "fused layers";
    step.kernel = fusion.kernel ? std::move(fusion.kernel) : BuildChainKernel(members, options_);
    step.op = MakeFusedOperator(members);
    for (const Use& input : FusedInputs(members)) AddInput(step, *input.node, input.index);
    step.outputs.push_back(SlotOf(members.back().node->output()));
    program_.steps.push_back(std::move(step));
  }

  void AddInput(Step& step, Node& node, size_t i) {
    const bool packed = step.kernel && node.input(i) != nullptr && step.kernel->Packs(step.inputs.size());
    step.inputs.push_back(packed ? Release(node, i) : SlotOf(node.input(i)));
  }

  void AddStep(Node& node) {
    Step step = StepNamedFor(node);
    step.op = ParseOperator(node);
    step.clamp = node.clamp;
    if (kernels_ == KernelSet::kFast) {
      ChosenKernel chosen = ChooseKernel(node, *step.op);
      step.kernel = std::move(chosen.kernel);
      step.refusals = std::move(chosen.refusals);
    }
    for (size_t i = 0; i < node.input_count(); ++i) AddInput(step, node, i);
    for (const Subgraph& subgraph : node.subgraphs()) {
      std::vector<Value*> captures;
      step.bodies.push_back(ProgramBuilder(*subgraph.graph, kernels_, options_).Build(captures));
      step.bodies.back().name = subgraph.attribute;
      for (const Value* capture : captures) step.inputs.push_back(SlotOf(capture));
    }
    for (const Value* output : node.outputs()) step.outputs.push_back(SlotOf(output));
    program_.steps.push_back(std::move(step));
  }

  Graph& graph_;
  KernelSet kernels_;
  const KernelOptions& options_;
  Fusions fusions_;
  Program program_;
  int64_t freed_bytes_ = 0;
  std::unordered_map<const Value*, Slot> slots_;
};

}  // namespace

Program Lower(Model model, KernelSet kernels, const KernelOptions& options) {
  if (kernels == KernelSet::kFast) RewriteForKernels(model);
  std::vector<Value*> no_captures;
  return ProgramBuilder(*model.graph, kernels, options).Build(no_captures);
}

}  // namespace edgeinfer
