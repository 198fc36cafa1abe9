#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which applies LogSoftmax first.
struct Loss : Operator {
  enum class Reduction { kMean, kSum, kNone };

  Loss(NodeView& node, bool takes_logits)
      : normalizes(takes_logits),
        reduction(node.Choice<Reduction>("reduction", {"mean", "sum", "none"})),
        ignored(node.OptionalInt("ignore_index")) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the scores", 2, kMaxRank);
    Dims items = in[0].shape();
    items.erase(items.begin() + 1);
    in.RequireShape(1, "the labels", items);
    in.RequireShape(2, "the weights", {in[0].dim(1)});
    out.back().shape = in[0].shape();
    out[0].shape = reduction == Reduction::kNone ? items : Dims();
  }

  void Run(Inputs in, Outputs out) const override {
    const Reals x(in[0]);
    const AxisSplit split = SplitAround(in[0].shape(), 1, 2);
    double total = 0;
    double total_weight = 0;
    int64_t item = 0;
    ForEachLine(split, [&](int64_t first, int64_t step) {
      const int64_t end = first + split.extent * step;
      int64_t top = first;
      for (int64_t i = first; i < end; i += step) top = x[i] > x[top] ? i : top;
      double rest = 0;  // Without the largest term, which is 1, so that a tiny loss keeps its digits.
      for (int64_t i = first; i < end; i += step)
        rest += i == top ? std::expm1(x[i] - x[top]) : std::exp(x[i] - x[top]);
      const auto log_share = [&](int64_t i) { return normalizes ? x[i] - x[top] - std::log1p(rest) : x[i]; };
      for (int64_t i = first; out.has(1) && i < end; i += step) out[1].SetReal(i, log_share(i));
      double loss = 0;
      if (in[1].Integer(item) != ignored) {
        const int64_t label = CheckedIndex(in[1].Integer(item), split.extent);
        const double weight = in.has(2) ? in[2].Real(label) : 1;
        loss = -weight * log_share(first + label * step);
        total_weight += weight;
      }
      total += loss;
      if (reduction == Reduction::kNone) out[0].SetReal(item, loss);
      ++item;
    });
    if (reduction != Reduction::kNone) out[0].SetReal(0, reduction == Reduction::kMean ? total / total_weight : total);
  }

  bool normalizes;
  Reduction reduction;
  std::optional<int64_t> ignored;
};

constexpr OpSpec kLossRows[] = {
    {"NegativeLogLikelihoodLoss", 12, "TIt>T", kFloats, Parse<Loss, false>},
    {"SoftmaxCrossEntropyLoss", 12, "TIt>Tt", kFloats, Parse<Loss, true>},
};

}  // namespace

OpGroup LossOps() { return kLossRows; }

}  // namespace edgeinfer
