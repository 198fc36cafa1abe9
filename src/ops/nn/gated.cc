// The feed-forward layers of transformers: gated activations, and the product with each token's chosen experts.
#include <cmath>

#include "ops/element_walk.h"
#include "ops/math/unary.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// activation(gate) * value
struct GatedActivation : Operator {
  explicit GatedActivation(std::unique_ptr<Operator> unary) : activation(std::move(unary)) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireShape(1, "B", in[0].shape());
    out[0].shape = in[0].shape();
  }
  void Run(Inputs in, Outputs out) const override {
    const auto& f = activation->as<Unary>();
    for (int64_t i = 0; i < out[0].count(); ++i)
      out[0].SetReal(i, f.real(in[0].Real(i), f.alpha, f.beta) * in[1].Real(i));
  }

  std::unique_ptr<Operator> activation;
};

std::unique_ptr<Operator> ParseSwiGlu(NodeView& node) {
  return std::make_unique<GatedActivation>(FindOperator("Swish")->parse(node));
}

std::unique_ptr<Operator> ParseGeGlu(NodeView& node) {
  return std::make_unique<GatedActivation>(std::make_unique<Gelu>(node));
}

// Inputs: tokens [M, K], a matrix per group, the groups of each token [M, S], and a bias per group.
struct GroupedMatMul : Operator {
  explicit GroupedMatMul(NodeView& node) : transposed(node.Flag("transB")) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, 2);
    in.RequireShape(1, "the weights", transposed ? Dims{Dim(), Dim(), in[0].dim(1)} : Dims{Dim(), in[0].dim(1), Dim()});
    in.RequireShape(2, "group_indices", {in[0].dim(0), Dim()});
    const Dim& columns = in[1].dim(transposed ? 1 : 2);
    in.RequireShape(3, "the bias", {in[1].dim(0), columns});
    out[0].shape = Dims{in[0].dim(0), in[2].dim(1), columns};
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t depth = in[0].dim(1);
    const int64_t columns = out[0].dim(2);
    const Reals x(in[0]);
    const Reals weights(in[1]);
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      const int64_t group = in[2].Integer(i / columns);
      Require(group >= 0 && group < in[1].dim(0), "there is no group {}; it has {}", group, in[1].dim(0));
      const int64_t first = group * depth * columns + index[2] * (transposed ? depth : 1);
      double sum = in.has(3) ? in[3].Real(group * columns + index[2]) : 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += x[index[0] * depth + k] * weights[first + k * (transposed ? 1 : columns)];
      out[0].SetReal(i, sum);
    });
  }

  bool transposed;
};

constexpr OpSpec kGatedRows[] = {
    {"GeGLU", 29, "TT>T", kFloats, ParseGeGlu},
    {"GroupedMatMul", 29, "TTIt>T", kFloats, Parse<GroupedMatMul>},
    {"SwiGLU", 28, "TT>T", kFloats, ParseSwiGlu},
};

}  // namespace

OpGroup GatedOps() { return kGatedRows; }

}  // namespace edgeinfer
