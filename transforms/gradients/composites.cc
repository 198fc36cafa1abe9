// Operators that need no gradient rule of their own, as others that have one can spell them.
#include <cmath>
#include <limits>

#include "ops/nn/attention.h"
#include "ops/nn/pooling.h"
#include "ops/node_view.h"
#include "transforms/gradients/rule.h"
#include "transforms/rewrite.h"

namespace edgeinfer::gradients {
namespace {

constexpr int64_t kToEnd = std::numeric_limits<int64_t>::max();

int64_t KnownSize(const Dim& size, const char* what) {
  Require(size.is_number(), "{} is not known before a run", what);
  return size.number();
}

// [batch, length, heads * size] to [batch, heads, length, size], and back.
Term SplitHeads(Term x, int64_t heads) {
  return x.rank() == 4 ? x : Transpose(Reshape(x, x.builder->List({0, 0, heads, -1})), {0, 2, 1, 3});
}
Term JoinHeads(Term x) { return Reshape(Transpose(x, {0, 2, 1, 3}), x.builder->List({0, 0, -1})); }

Terms SpellAttention(Forward& f) {
  const auto& op = f.op<Attention>();
  Builder& b = f.builder();
  for (size_t i = Attention::kPastKey; i < f.node().input_count(); ++i)
    Require(!f.input(i), "its cache has no gradient");
  const Term queries = SplitHeads(f.input(0), op.query_heads);
  Terms shared = {SplitHeads(f.input(1), op.key_heads), SplitHeads(f.input(2), op.key_heads)};
  Terms results = {{}, shared[0], shared[1]};
  const int64_t heads = KnownSize(queries.dims()[1], "the number of its heads");
  const int64_t key_heads = KnownSize(shared[0].dims()[1], "the number of its heads");
  Ints owners;
  for (int64_t head = 0; head < heads; ++head) owners.push_back(head / (heads / key_heads));
  for (Term& x : shared) x = heads == key_heads ? x : Call("Gather", {x, b.List(owners)}, {IntAttribute("axis", 1)});

  const Term scale = op.scale ? b.Real(*op.scale) : 1 / Sqrt(CountOf(queries, {3}));
  Term scores = Product(queries * scale, shared[0], false, true);
  if (op.softcap > 0) scores = Call("Tanh", {scores * (1.0 / op.softcap)}) * op.softcap;
  // Finite, so that a query that may see no key has no NaN to pass back.
  constexpr double kHidden = -1e30;
  Term bias = f.input(Attention::kMask);
  if (bias)
    bias = bias.value->type.dtype == DType::kBool ? ExceptWhere(bias, b.Real(kHidden))
                                                  : Call("Max", {bias, b.Real(kHidden)});
  if (op.causal) {
    const Term future = Call("Trilu", {Call("Expand", {b.Real(kHidden), SizesOf(scores, {2, 3})}), b.Integer(1)});
    bias = bias ? bias + future : future;
  }
  Term y = Product(Call("Softmax", {bias ? scores + bias : scores}), shared[1], false, false);
  if (f.input(Attention::kMask)) y = OnlyWhere(Call("ReduceMax", {bias, b.List({-1})}) > kHidden / 2, y);
  results[0] = f.input(0).rank() == 3 ? JoinHeads(y) : y;
  return results;
}

Terms SpellRotaryEmbedding(Forward& f) {
  NodeView node(f.node());
  const Term x = SplitHeads(f.input(0), node.Int("num_heads", 0));
  const auto table = [&](size_t i) {
    return Unsqueeze(f.input(3) ? Call("Gather", {f.input(i), f.input(3)}) : f.input(i), {-3});
  };
  const Term cosine = table(1);
  const Term sine = table(2);
  const int64_t half = KnownSize(cosine.dims().back(), "the size of its heads");
  const bool interleaved = node.Flag("interleaved");
  const Term a = interleaved ? Slice(x, 3, 0, 2 * half, 2) : Slice(x, 3, 0, half);
  const Term b = interleaved ? Slice(x, 3, 1, 2 * half, 2) : Slice(x, 3, half, 2 * half);
  const Terms turned = {a * cosine - b * sine, a * sine + b * cosine};
  Term y = interleaved ? Reshape(Concat({Unsqueeze(turned[0], {4}), Unsqueeze(turned[1], {4})}, 4),
                                 f.builder().List({0, 0, 0, -1}))
                       : Concat(turned, 3);
  if (!(x.dims().back() == 2 * half)) y = Concat({y, Slice(x, 3, 2 * half, kToEnd)}, 3);
  return {f.input(0).rank() == 3 ? JoinHeads(y) : y};
}

Terms SpellVariadic(Forward& f) {
  const Node& node = f.node();
  const bool adds = node.Is("Sum") || node.Is("Mean");
  if (!adds && node.input_count() == 2) return {};
  Term y = f.input(0);
  for (size_t i = 1; i < node.input_count(); ++i) y = Call(adds ? "Add" : node.op_type, {y, f.input(i)});
  return {node.Is("Mean") ? y * (1 / static_cast<double>(node.input_count())) : y};
}

Terms SpellClip(Forward& f) {
  if (ClampOf(f.node())) return {};
  const Term y = f.input(1) ? Call("Max", {f.input(0), f.input(1)}) : f.input(0);
  return {f.input(2) ? Call("Min", {y, f.input(2)}) : y};
}

Terms SpellDropout(Forward& f) {
  const Node& node = f.node();
  if (!f.input(2)) return {f.input(0)};
  Require(node.constant_input(2) != nullptr && (!f.input(1) || node.constant_input(1) != nullptr),
          "its ratio and training_mode must be constants");
  if (node.constant_input(2)->Integer(0) == 0) return {f.input(0)};
  // An odd constant with no pattern in its bits sets each node's keys far from the others'.
  constexpr uint64_t kKeySpacing = 0x9e3779b97f4a7c15;
  const Term key =
      f.builder().Of(f.state.key) + f.builder().Integer(static_cast<int64_t>(kKeySpacing * ++f.state.dropouts >> 2));
  const auto ratio = static_cast<float>(f.input(1) ? node.constant_input(1)->Real(0) : 0.5);
  return {Call("edgeinfer.KeyedDropout", {f.input(0), key}, {{"ratio", ratio}})};
}

Terms SpellLocalResponse(Forward& f) {
  NodeView node(f.node());
  const int64_t size = node.Int("size");
  const Term x = f.input(0);
  // The channels become the rows of a feature map, along which a pool slides.
  const Term squares = Unsqueeze(Reshape(x * x, f.builder().List({0, 0, -1})), {1});
  const Term means = Call("AveragePool", {squares},
                          {{"kernel_shape", Ints{size, 1}},
                           {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}},
                           IntAttribute("count_include_pad", 1)});
  const Term base = Reshape(means, ShapeOf(x)) * node.Float("alpha", 1e-4F) + node.Float("bias", 1.0F);
  return {x * Exp(Log(base) * -node.Float("beta", 0.75F))};
}

Terms SpellLpNormalization(Forward& f) {
  NodeView node(f.node());
  const Term x = f.input(0);
  Require(node.Int("p", 2) <= 2, "only a p of 1 or 2 has a gradient");
  const Term norm =
      Call(node.Int("p", 2) == 1 ? "ReduceL1" : "ReduceL2", {x, f.builder().List({node.Int("axis", -1)})});
  return {x / Call("Max", {norm, f.builder().Real(1e-12)})};
}

Terms SpellMeanVarianceNormalization(Forward& f) {
  NodeView node(f.node());
  const Term axes = f.builder().List(node.Has("axes") ? node.Ints("axes") : Ints{0, 2, 3});
  const Term centered = f.input(0) - Call("ReduceMean", {f.input(0), axes});
  return {centered / (Sqrt(Call("ReduceMean", {centered * centered, axes})) + 1e-9)};
}

Terms SpellLpPool(Forward& f) {
  const auto& pool = f.op<Pool>();
  Require(!pool.window.ceil_mode, "its ceil_mode has no gradient");
  Attributes attributes = f.node().attributes;
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "p"; });
  attributes.push_back(IntAttribute("count_include_pad", 1));
  const Term sums = Call("AveragePool", {Power(Abs(f.input(0)), pool.power)}, attributes) *
                    static_cast<double>(ElementCount(pool.window.kernel));
  // A window of zeros has no slope.
  return {Power(Call("Max", {sums, f.builder().Real(1e-30)}), 1 / pool.power)};
}

Terms SpellLoss(Forward& f) {
  NodeView node(f.node());
  const Term scores = f.input(0);
  const Term logs =
      f.node().Is("SoftmaxCrossEntropyLoss") ? Call("LogSoftmax", {scores}, {IntAttribute("axis", 1)}) : scores;
  const Term labels = Call("Cast", {f.input(1)}, {IntAttribute("to", static_cast<int64_t>(DType::kInt64))});
  return {NegativeLogLikelihood(logs, 1, labels, f.input(2), node.OptionalInt("ignore_index"),
                                node.String("reduction", "mean")),
          logs};
}

constexpr Spelling kCompositeSpellings[] = {
    {"Attention", SpellAttention},
    {"Clip", SpellClip},
    {"Dropout", SpellDropout},
    {"LpNormalization", SpellLpNormalization},
    {"LpPool", SpellLpPool},
    {"LRN", SpellLocalResponse},
    {"Max|Mean|Min|Sum", SpellVariadic},
    {"MeanVarianceNormalization", SpellMeanVarianceNormalization},
    {"NegativeLogLikelihoodLoss|SoftmaxCrossEntropyLoss", SpellLoss},
    {"RotaryEmbedding", SpellRotaryEmbedding},
};

}  // namespace

Term NegativeLogLikelihood(Term log_shares, int64_t axis, Term labels, Term class_weights,
                           std::optional<int64_t> ignored, std::string_view reduction) {
  Builder& b = *log_shares.builder;
  const Ints later_axes = AxesFrom(1, log_shares.rank() - axis);
  const Term classes = Call("Range", {b.Integer(0), Squeeze(SizesOf(log_shares, {axis}), {0}), b.Integer(1)});
  const Term label = Unsqueeze(labels, {axis});
  const Term is_label = Equal(label, Unsqueeze(classes, later_axes));
  Term weights = Sum(OnlyWhere(is_label, class_weights ? Unsqueeze(class_weights, later_axes) : b.Real(1)), {axis});
  if (ignored) weights = ExceptWhere(Equal(label, b.Integer(*ignored)), weights);
  const Term losses = -(Sum(OnlyWhere(is_label, log_shares), {axis}) * weights);
  if (reduction == "none") return Squeeze(losses, {axis});
  const auto total = [](Term x) { return Call("ReduceSum", {x}, {IntAttribute("keepdims", 0)}); };
  return reduction == "sum" ? total(losses) : total(losses) / total(weights);
}

std::span<const Spelling> CompositeSpellings() { return kCompositeSpellings; }

}  // namespace edgeinfer::gradients
