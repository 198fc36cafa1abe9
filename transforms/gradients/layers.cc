// The layers that have weights. Their inference kernels pack constant weights once, so each is spelled in an operator
// that takes computed ones; its gradient rule follows.
#include <cmath>

#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/normalization.h"
#include "ops/nn/recurrent.h"
#include "ops/training/backward/operators.h"
#include "ops/training/backward/recurrence.h"
#include "transforms/gradients/rule.h"
#include "transforms/rewrite.h"

namespace edgeinfer::gradients {
namespace {

// ---- Matrix products ----

// Takes a Transpose of the last two axes off `x`, and says whether there was one.
bool PeelTranspose(Term& x) {
  const Node* transpose = x.MadeBy("Transpose");
  if (transpose == nullptr || x.rank() < 2) return false;
  Ints swapped = AxesFrom(0, x.rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  const AttributeValue* perm = transpose->FindAttribute("perm");
  if (perm != nullptr ? *perm != AttributeValue(swapped) : x.rank() != 2) return false;
  x.value = transpose->input(0);
  return true;
}

bool IsBiasFor(const Value& bias, const Dim& columns) { return bias.type.shape == Dims{columns}; }

Terms SpellMatMul(Forward& f) {
  Term a = f.input(0);
  Term b = f.input(1);
  if (a.rank() == 1 || b.rank() == 1) {
    const Term y = Product(a.rank() == 1 ? Unsqueeze(a, {0}) : a, b.rank() == 1 ? Unsqueeze(b, {1}) : b, false, false);
    return {Squeeze(y, a.rank() > 1 ? Ints{-1} : b.rank() > 1 ? Ints{-2} : Ints{0, 1})};
  }
  Term bias;
  if (Node* sum = f.SoleReader(); sum != nullptr && sum->Is("Add")) {
    Value* other = sum->input(sum->input(0) == f.node().output() ? 1 : 0);
    if (other->producer() == nullptr && IsBiasFor(*other, b.dims().back())) {
      bias = f.builder().Of(other);
      f.absorbed = sum;
    }
  }
  const bool transpose_a = b.rank() > 2 && PeelTranspose(a);
  const bool transpose_b = PeelTranspose(b);
  return {Product(a, b, transpose_a, transpose_b, bias)};
}

Terms SpellGemm(Forward& f) {
  const auto& gemm = f.op<Gemm>();
  const Term c = gemm.beta != 0 ? f.input(2) : Term();
  const bool is_bias = c && gemm.alpha == 1 && gemm.beta == 1 && IsBiasFor(*c.value, f.output().dims().back());
  const Term y = Product(f.input(0), f.input(1), gemm.transpose_a, gemm.transpose_b, is_bias ? c : Term()) * gemm.alpha;
  return {c && !is_bias ? y + c * gemm.beta : y};
}

void DifferentiateProduct(Backward& b) {
  const auto [ta, tb] = std::pair(b.op<MatrixProduct>().transpose_a, b.op<MatrixProduct>().transpose_b);
  const Term dy = b.dy();
  const auto give = [&](size_t i, Term gradient) {
    Dims wide = b.output().dims();
    std::copy(b.input(i).dims().end() - 2, b.input(i).dims().end(), wide.end() - 2);
    b.GiveSummed(i, gradient, wide);
  };
  if (b.Wants(2)) b.Give(2, ColumnSums(dy));
  if (b.Wants(1) && b.input(1).rank() == 2 && !ta) {
    b.Give(1, tb ? Product(Rows(dy), Rows(b.x(0)), true, false) : Product(Rows(b.x(0)), Rows(dy), true, false));
  } else if (b.Wants(1)) {
    give(1, tb ? Product(dy, b.x(0), true, ta) : Product(b.x(0), dy, !ta, false));
  }
  if (b.Wants(0)) give(0, ta ? Product(b.x(1), dy, tb, true) : Product(dy, b.x(1), false, !tb));
}

// ---- Convolutions ----

Terms SpellConv(Forward& f) {
  const auto& conv = f.op<Conv>();
  const std::optional<Shape> shape = f.input(1).value->type.StaticShape();
  if (!shape) Fail("the shape of its weights is not known before a run");
  Require(shape->size() <= 4, "only windows of one or two axes have a gradient");
  const Window window = conv.WindowFor(*shape);
  const Term x = ToChannelsLast(f.input(0));
  const auto all_are = [](const auto& list, int64_t value) {
    return std::ranges::count(list, value) == std::ssize(list);
  };
  if (!conv.transposed && conv.group == 1 && all_are(window.kernel, 1) && all_are(window.strides, 1) &&
      all_are(window.pads, 0)) {
    const Term matrix = Reshape(f.input(1), f.builder().List({(*shape)[0], (*shape)[1]}));
    return {ToChannelsFirst(Product(x, matrix, false, true, f.input(2)))};
  }
  Attributes attributes = f.node().attributes;
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "kernel_shape"; });
  attributes.push_back({"kernel_shape", Ints(window.kernel.begin(), window.kernel.end())});
  attributes.push_back(IntAttribute("transposed", conv.transposed ? 1 : 0));
  return {ToChannelsFirst(Call(conv.transposed ? "edgeinfer.ConvToWide" : "edgeinfer.ConvToNarrow",
                               {x, ToChannelsLast(f.input(1)), f.input(2)}, attributes))};
}

void DifferentiateConv(Backward& b) {
  const bool transposed = b.op<ConvProduct>().transposed;
  const Attributes& attributes = b.node().attributes;
  const Term dy = b.dy();
  if (b.Wants(2)) b.Give(2, ColumnSums(dy));
  if (b.Wants(1)) {
    const Terms inputs = {transposed ? dy : b.x(), transposed ? b.x() : dy, {}, ShapeOf(b.input(1))};
    b.Give(1, Call("edgeinfer.ConvToWeights", inputs, attributes));
  }
  if (b.Wants(0))
    b.Give(0, Call(transposed ? "edgeinfer.ConvToNarrow" : "edgeinfer.ConvToWide",
                   {dy, b.x(1), {}, ShapeOf(b.input(0))}, attributes));
}

// ---- BatchNormalization ----

Terms SpellBatchNorm(Forward& f) {
  const auto& norm = f.op<BatchNormalization>();
  Require(norm.per_channel, "only statistics per channel have a gradient");
  const Term x = ToChannelsLast(f.input(0));
  Terms statistics = {f.input(3), f.input(4)};
  if (norm.training) {
    statistics = f.builder().Add("edgeinfer.ChannelMoments", {x}, {}, 2);
    const Term count = CountOf(x, AxesFrom(0, x.rank() - 1));
    const Term unbiased = statistics[1] * (count / Call("Max", {count - 1, f.builder().Real(1)}));
    for (const size_t i : {3, 4}) {
      // A layer that is used twice follows both of its batches in turn.
      Value*& stored = f.state.statistics.try_emplace(f.node().input(i), f.node().input(i)).first->second;
      stored =
          (f.builder().Of(stored) * norm.momentum + (i == 3 ? statistics[0] : unbiased) * (1.0 - norm.momentum)).value;
    }
  }
  const std::optional<Clamp> clamp = f.SoleReader() != nullptr ? ClampOf(*f.SoleReader()) : std::nullopt;
  if (clamp) f.absorbed = f.SoleReader();
  return {ToChannelsFirst(
      Call("edgeinfer.ChannelNorm", {x, f.input(1), f.input(2), statistics[0], statistics[1]},
           {{"epsilon", norm.epsilon}, {"min", clamp.value_or(Clamp()).min}, {"max", clamp.value_or(Clamp()).max}}))};
}

void DifferentiateChannelNorm(Backward& b) {
  const Node* moments = b.node().input(ChannelNorm::kMean)->producer();
  const bool follows_batch = moments != nullptr && moments->op_type == "ChannelMoments";
  Require(follows_batch || !(b.Wants(ChannelNorm::kMean) || b.Wants(ChannelNorm::kVariance)),
          "its statistics depend on a trainable weight");
  Terms inputs = b.builder().InputsOf(b.node());
  inputs[0] = b.x();
  inputs.push_back(b.dy());
  const Terms sums = b.builder().Add("edgeinfer.ChannelNormSums", inputs, b.node().attributes, 2);
  b.Give(ChannelNorm::kScale, sums[0]);
  b.Give(ChannelNorm::kBias, sums[1]);
  if (follows_batch) inputs.insert(inputs.end(), sums.begin(), sums.end());
  b.Give(0, Call("edgeinfer.ChannelNormGradient", inputs, b.node().attributes));
}

// ---- Recurrent layers ----

Recurrence::Cell CellOf(const Recurrent& op, const Node& node) {
  Require(std::isinf(op.clip) && !op.couples_input_and_forget && node.input(Recurrent::kPeepholes) == nullptr,
          "clipped gates, coupled gates and peepholes have no gradient");
  const auto is_relu = [](const Recurrent::Activation& f) { return f(-1) == 0 && f(0.5) == 0.5 && f(9) == 9; };
  if (op.kind == Recurrent::kRnn && std::ranges::all_of(op.activations, is_relu)) return Recurrence::kRelu;
  Require(op.has_default_activations, "only its usual activations have a gradient");
  if (op.kind == Recurrent::kGru) return op.linear_before_reset ? Recurrence::kGruResetAfter : Recurrence::kGru;
  return op.kind == Recurrent::kLstm ? Recurrence::kLstm : Recurrence::kTanh;
}

Terms SpellRecurrent(Forward& f) {
  const auto& op = f.op<Recurrent>();
  const Recurrence::Cell cell = CellOf(op, f.node());
  const auto time_first = [&](Term x) { return x && op.batch_first ? Transpose(x, {1, 0, 2}) : x; };
  const Term x = time_first(f.input(Recurrent::kX));
  std::array<Terms, 3> directions;
  for (int64_t d = 0; d < op.directions; ++d) {
    const auto own = [&](Term all) { return all ? Call("Gather", {all, f.builder().Integer(d)}) : all; };
    Terms biases(2);
    if (f.input(Recurrent::kBias))
      biases = f.builder().Add("Split", {own(f.input(Recurrent::kBias))}, {IntAttribute("num_outputs", 2)}, 2);
    const Terms inputs = {Product(x, own(f.input(Recurrent::kWeights)), false, true, biases[0]),
                          own(f.input(Recurrent::kRecurrence)),
                          biases[1],
                          f.input(Recurrent::kLengths),
                          own(time_first(f.input(Recurrent::kInitialHidden))),
                          own(time_first(f.input(Recurrent::kInitialCell)))};
    const Terms results =
        f.builder().Add("edgeinfer.Recurrence", inputs,
                        {IntAttribute("cell", cell), IntAttribute("reverse", op.reverse || d == 1 ? 1 : 0)}, 6);
    for (const size_t k : {0, 1, 2}) directions[k].push_back(Unsqueeze(results[k], {k == 0 ? 1 : 0}));
  }
  const Term all = Concat(directions[0], 1);
  return {op.batch_first ? Transpose(all, {2, 0, 1, 3}) : all, time_first(Concat(directions[1], 0)),
          time_first(Concat(directions[2], 0))};
}

void DifferentiateRecurrence(Backward& b) {
  const Term before = b.output(4);
  const Term extra = b.output(5);
  const Terms d = b.builder().Add("edgeinfer.RecurrenceGradient",
                                  {b.output(3), b.input(1), before, b.input(3), extra, b.dy(0), b.dy(1), b.dy(2)},
                                  b.node().attributes, 4);
  b.Give(0, d[0]);
  b.Give(2, ColumnSums(d[1]));
  b.Give(4, d[2]);
  b.Give(5, d[3]);
  if (b.op<Recurrence>().cell != Recurrence::kGru) return b.Give(1, Product(Rows(d[1]), Rows(before), true, false));
  // The candidate's rows of R multiply the state after its reset.
  const Terms gates =
      b.builder().Add("Split", {Rows(d[1])}, {IntAttribute("axis", 1), IntAttribute("num_outputs", 3)}, 3);
  Terms rows;
  for (const size_t k : {0, 1, 2}) rows.push_back(Product(gates[k], Rows(k < 2 ? before : extra), true, false));
  b.Give(1, Concat(rows, 0));
}

constexpr Spelling kLayerSpellings[] = {
    {"BatchNormalization", SpellBatchNorm}, {"Conv|ConvTranspose", SpellConv}, {"Gemm", SpellGemm},
    {"GRU|LSTM|RNN", SpellRecurrent},       {"MatMul", SpellMatMul},
};

constexpr GradientRule kLayerRules[] = {
    {"edgeinfer.ChannelNorm", DifferentiateChannelNorm},
    {"edgeinfer.ConvToNarrow|edgeinfer.ConvToWide", DifferentiateConv},
    {"edgeinfer.Product", DifferentiateProduct},
    {"edgeinfer.Recurrence", DifferentiateRecurrence},
};

}  // namespace

std::span<const Spelling> LayerSpellings() { return kLayerSpellings; }
std::span<const GradientRule> LayerRules() { return kLayerRules; }

}  // namespace edgeinfer::gradients
