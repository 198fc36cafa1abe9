// Convolutions and pools want NHWC. Each gets a Transpose before and after it; a node that reads the second and can
// work on NHWC too is wrapped the same way, and merge-transposes cancels the pairs between. What is left are the
// conversions at the edges of each NHWC region. An operator's traits say whether it can take part.
#include <algorithm>
#include <numeric>

#include "lowering/rewrites/rewrites.h"
#include "ops/math/reduction.h"

namespace edgeinfer {
namespace {

std::vector<int64_t> Permutation(size_t rank, bool to_last) {
  std::vector<int64_t> perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin() + 1, to_last ? perm.begin() + 2 : perm.end() - 1, perm.end());
  return perm;
}

Value& AddTranspose(Rewrite& r, Value& x, size_t rank, bool to_last) {
  Value& result = r.Add("Transpose", {&x}, {{"perm", Permutation(rank, to_last)}});
  result.producer()->name = fmt::format("{} {}", to_last ? "to NHWC for" : "to NCHW after",
                                        r.root().name.empty() ? r.root().op_type : r.root().name);
  return result;
}

// Whether `value` is the NCHW form of something that exists as NHWC.
bool ComesFromChannelsLast(const Value& value) {
  const Node* producer = value.producer();
  if (producer == nullptr || !producer->Is("Transpose") || value.type.rank().value_or(0) < 3) return false;
  const AttributeValue* perm = producer->FindAttribute("perm");
  return perm != nullptr && *perm == AttributeValue(Permutation(value.type.shape->size(), /*to_last=*/false));
}

bool IsOneElement(const Value& value) { return value.type.shape && Product(*value.type.shape) == 1; }

// Replaces the root by its channels-last twin. The first `data_inputs` are converted, and so is each output of `rank`.
Outcome Convert(Rewrite& r, size_t rank, size_t data_inputs, bool converts_outputs = true) {
  const Node& node = r.root();
  std::vector<Value*> inputs = node.inputs();
  for (size_t i = 0; i < data_inputs; ++i) {
    Value*& input = inputs[i];
    const size_t missing = input == nullptr ? 0 : rank - input->type.rank().value_or(rank);
    if (input == nullptr || (missing > 0 && IsOneElement(*input))) continue;
    if (missing > 0) {
      Shape axes(missing, 0);
      std::iota(axes.begin(), axes.end(), 0);
      Node& unsqueeze = r.AddNode("Unsqueeze", {input});
      r.SetIntsArgument(unsqueeze, "axes", axes, 13);
      input = unsqueeze.output();
    }
    input = &AddTranspose(r, *input, rank, /*to_last=*/true);
  }
  Node& twin = r.AddCopy(node, inputs);
  twin.channels_last = true;
  Outcome outcome{twin.outputs(), ""};
  for (size_t k = 0; converts_outputs && k < node.output_count(); ++k) {
    if (node.output(k) == nullptr || node.output(k)->type.rank() != rank) continue;
    twin.output(k)->name = node.output(k)->name;
    outcome.replacements[k] = &AddTranspose(r, *twin.output(k), rank, /*to_last=*/false);
  }
  return outcome;
}

Outcome FollowPointwise(Rewrite& r, size_t rank, size_t data_inputs) {
  const Node& node = r.root();
  int balance = 0;
  bool any = false;
  for (size_t i = 0; i < data_inputs; ++i) {
    const Value* input = node.input(i);
    if (input == nullptr) continue;
    if (!input->type.shape) return Decline("the rank of an input is not known");
    const bool is_last = input->type.rank() == rank && ComesFromChannelsLast(*input);
    any = any || is_last;
    if (input->constant() == nullptr && !IsOneElement(*input)) balance += is_last ? 1 : -1;
  }
  // In rank 3 the same Transpose is common outside convolutions, where a tie would only add conversions.
  return any && balance >= (rank == 3 ? 1 : 0) ? Convert(r, rank, data_inputs) : NothingToDo();
}

// Some forms of an operator that maps its axes still depend on the order of the data.
Outcome FollowAxes(Rewrite& r, const Operator& op, size_t rank) {
  const Node& node = r.root();
  if (op.DependsOnAxisOrder()) return Decline("this form of it depends on the order of the axes");
  if (op.spec().has(kReduces) && !op.as<Reduce>().keep_dims) {
    const auto& reduce = op.as<Reduce>();
    const std::optional<IntList> axes = reduce.axes.Get(Operands(node));
    const AxisSet reduced = axes ? reduce.Reduced(*axes, rank) : AxisSet();
    if (!reduced[1] && (reduced >> 2).count() != rank - 2) return Decline("the axes that it keeps would change order");
    return Convert(r, rank, 1, /*converts_outputs=*/false);
  }
  if (const auto* find = dynamic_cast<const ArgExtreme*>(&op); find != nullptr && !find->keep_dims)
    return NormalizeAxis(find->axis, rank) == 1 ? Convert(r, rank, 1, /*converts_outputs=*/false) : NothingToDo();
  return node.output()->type.rank() == rank ? Convert(r, rank, 1) : NothingToDo();
}

// A pool of long rows is as quick on channels-first data, so it repays no conversion.
bool PoolsLongRows(const Node& node) {
  constexpr int64_t kShortRow = 12;
  const TensorType& x = node.input(0)->type;
  if ((!node.Is("MaxPool") && !node.Is("AveragePool")) || x.dtype != DType::kFloat32 || !x.shape) return false;
  return !x.shape->back().is_number() || x.shape->back().number() > kShortRow;
}

Outcome ChooseLayout(Rewrite& r) {
  const Node& node = r.root();
  if (node.channels_last || node.input(0) == nullptr || node.output() == nullptr) return NothingToDo();
  const auto& op = r.op<Operator>(node);
  const size_t rank = node.output()->type.rank().value_or(0);
  const size_t input_rank = node.input(0)->type.rank().value_or(0);
  if (op.spec().has(kPointwise)) {
    const bool aligns_by_axis = node.opset < 7 && node.input_count() > 1;
    return aligns_by_axis || rank < 3 ? NothingToDo() : FollowPointwise(r, rank, node.input_count());
  }
  const bool follows = ComesFromChannelsLast(*node.input(0));
  if (op.spec().has(kShapeOnly) && !node.Is("EyeLike"))
    return follows ? Convert(r, input_rank, 1, false) : NothingToDo();
  if (!op.spec().has(kMapsAxes) || (node.Is("MaxPool") && node.output(1) != nullptr)) return NothingToDo();
  if (node.Is("Concat")) return rank < 3 ? NothingToDo() : FollowPointwise(r, rank, node.input_count());
  if (op.spec().has(kWantsChannelsLast) && rank >= 3 && rank <= 5 && !PoolsLongRows(node)) return Convert(r, rank, 1);
  return follows ? FollowAxes(r, op, input_rank) : NothingToDo();
}

}  // namespace

const Pass kChannelsLast = {.name = "channels-last", .rules = [] {
                              return std::vector<Rule>{{Op("*"), ChooseLayout}};
                            }};

}  // namespace edgeinfer
