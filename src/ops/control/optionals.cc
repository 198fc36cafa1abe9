// Before a run an optional has the type kOptional. In a run it is its element, or else Tensor::Nothing().
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct MakeOptional : Operator {
  explicit MakeOptional(NodeView& node) { node.Ignore({"type"}); }
  void Infer(const Operands& in, Results out) const override {
    out[0] = {DType::kOptional, std::nullopt, in.has(0) ? in[0].dtype() : DType::kUndefined};
  }
  void Run(Inputs in, Outputs out) const override { out[0] = in.has(0) ? in[0].Clone() : Tensor::Nothing(); }
};

struct OptionalHasElement : Operator {
  explicit OptionalHasElement(NodeView& /*node*/) {}
  void Infer(const Operands& /*in*/, Results out) const override { out[0].shape = Dims(); }
  void Run(Inputs in, Outputs out) const override {
    out[0].SetInteger(0, in.has(0) && in[0].dtype() != DType::kOptional ? 1 : 0);
  }
};

struct OptionalGetElement : Operator {
  explicit OptionalGetElement(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override {
    out[0] = in[0].dtype() == DType::kOptional ? TensorType{in[0].type.item_dtype} : in[0].type;
  }
  bool IsView(Inputs /*in*/, Outputs /*out*/) const override { return true; }
  void Run(Inputs in, Outputs out) const override {
    Require(in[0].dtype() != DType::kOptional, "the optional value is empty; give it, or check it first");
    out[0] = in[0].Clone();
  }
};

constexpr OpSpec kOptionalRows[] = {
    {"Optional", 15, "x>X", kAnyType, Parse<MakeOptional>, kAnyRank | kTypeMatters},
    {"OptionalGetElement", 15, "X>X", kAnyType, Parse<OptionalGetElement>, kAnyRank | kTypeMatters},
    {"OptionalHasElement", 15, "x>B", kAnyType, Parse<OptionalHasElement>, kAnyRank},
};

}  // namespace

OpGroup OptionalOps() { return kOptionalRows; }

}  // namespace edgeinfer
