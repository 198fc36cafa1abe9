#include "ops/nn/recurrent.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct ActivationKind {
  std::string_view name;
  int parameters;
  float alpha;
  float beta;
  double (*apply)(double x, double alpha, double beta);
};

constexpr ActivationKind kActivations[] = {
    {"sigmoid", 0, 0, 0, [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"tanh", 0, 0, 0, [](double x, double, double) { return std::tanh(x); }},
    {"relu", 0, 0, 0, [](double x, double, double) { return std::max(x, 0.0); }},
    {"affine", 2, 1, 0, [](double x, double a, double b) { return a * x + b; }},
    {"leakyrelu", 1, 0.01F, 0, [](double x, double a, double) { return x < 0 ? a * x : x; }},
    {"thresholdedrelu", 1, 1, 0, [](double x, double a, double) { return x >= a ? x : 0; }},
    {"scaledtanh", 2, 1, 1, [](double x, double a, double b) { return a * std::tanh(b * x); }},
    {"hardsigmoid", 2, 0.2F, 0.5F, [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }},
    {"elu", 1, 1, 0, [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }},
    {"softsign", 0, 0, 0, [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"softplus", 0, 0, 0,
     [](double x, double, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
};

size_t FindActivation(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (size_t i = 0; i < std::size(kActivations); ++i) {
    if (kActivations[i].name == name) return i;
  }
  Fail("the activation '{}' is not one that ONNX defines", name);
}

constexpr OpSpec kRecurrentRows[] = {
    {"GRU", 7, "TTTtit>tt", kFloats, Parse<Recurrent, Recurrent::kGru>, kAnyRank},
    {"LSTM", 7, "TTTtittt>ttt", kFloats, Parse<Recurrent, Recurrent::kLstm>, kAnyRank},
    {"RNN", 7, "TTTtit>tt", kFloats, Parse<Recurrent, Recurrent::kRnn>, kAnyRank},
};

}  // namespace

// One direction of one batch item.
class Recurrent::Cell {
 public:
  Cell(const Recurrent& op, Inputs in, int64_t direction)
      : op_(op),
        in_(in),
        direction_(direction),
        size_(in[kRecurrence].dim(2)),
        hidden(ToSize(size_)),
        memory(ToSize(size_)) {}

  // `x` is where the step's input starts.
  void Step(int64_t x) {
    std::vector<double> gated = hidden;
    std::vector<double> next(hidden.size());
    for (int64_t j = 0; op_.kind == kGru && !op_.linear_before_reset && j < size_; ++j)
      gated[ToSize(j)] *= Activate(0, Gate(1, j, x));
    for (int64_t j = 0; j < size_; ++j)
      next[ToSize(j)] = op_.kind == kRnn   ? Activate(0, Gate(0, j, x))
                        : op_.kind == kGru ? GruUnit(j, x, gated)
                                           : LstmUnit(j, x);
    hidden = std::move(next);
  }

 private:
  int64_t Row(int64_t gate, int64_t j) const { return (direction_ * op_.gates() + gate) * size_ + j; }

  double Bias(int64_t half, int64_t gate, int64_t j) const {
    return in_.has(kBias) ? in_[kBias].Real(((2 * direction_ + half) * op_.gates() + gate) * size_ + j) : 0;
  }

  double FromInput(int64_t gate, int64_t j, int64_t x) const {
    const Reals input(in_[kX]);
    const Reals weights(in_[kWeights]);
    const int64_t length = in_[kX].dim(2);
    double sum = Bias(0, gate, j);
    for (int64_t k = 0; k < length; ++k) sum += input[x + k] * weights[Row(gate, j) * length + k];
    return sum;
  }

  double FromState(int64_t gate, int64_t j, const std::vector<double>& state) const {
    const Reals weights(in_[kRecurrence]);
    double sum = Bias(1, gate, j);
    for (int64_t k = 0; k < size_; ++k) sum += state[static_cast<size_t>(k)] * weights[Row(gate, j) * size_ + k];
    return sum;
  }

  double Gate(int64_t gate, int64_t j, int64_t x) const { return FromInput(gate, j, x) + FromState(gate, j, hidden); }

  const Activation& Function(size_t which) const {
    return op_
        .activations[static_cast<size_t>(direction_) * op_.activations.size() / static_cast<size_t>(op_.directions) +
                     which];
  }
  double Activate(size_t which, double x) const { return Function(which)(std::clamp(x, -op_.clip, op_.clip)); }

  // The gates are update, reset, candidate.
  double GruUnit(int64_t j, int64_t x, const std::vector<double>& gated) const {
    const double update = Activate(0, Gate(0, j, x));
    const double reset_after = op_.linear_before_reset ? Activate(0, Gate(1, j, x)) : 1;
    return (1 - update) * Activate(1, FromInput(2, j, x) + reset_after * FromState(2, j, gated)) +
           update * hidden[ToSize(j)];
  }

  // The gates are input, output, forget, candidate.
  double LstmUnit(int64_t j, int64_t x) {
    double& c = memory[ToSize(j)];
    const auto gate = [&](int64_t which) {
      return Activate(0,
                      Gate(which, j, x) +
                          (in_.has(kPeepholes) ? in_[kPeepholes].Real((3 * direction_ + which) * size_ + j) * c : 0));
    };
    const double input = gate(0);
    c = (op_.couples_input_and_forget ? 1 - input : gate(2)) * c + input * Activate(1, Gate(3, j, x));
    return gate(1) * Function(2)(c);
  }

  const Recurrent& op_;
  Inputs in_;
  int64_t direction_;
  int64_t size_;

 public:
  std::vector<double> hidden;
  std::vector<double> memory;
};

double Recurrent::Activation::operator()(double x) const { return kActivations[kind].apply(x, alpha, beta); }

Recurrent::Recurrent(NodeView& node, Kind cell)
    : kind(cell),
      hidden_size(node.OptionalInt("hidden_size")),
      batch_first(node.Flag("layout")),
      clip(node.Float("clip", std::numeric_limits<float>::infinity())) {
  Require(clip > 0, "clip {} is not positive", clip);
  const int direction = node.Choice<int>("direction", {"forward", "reverse", "bidirectional"});
  reverse = direction == 1;
  directions = direction == 2 ? 2 : 1;
  if (kind == kGru) linear_before_reset = node.Flag("linear_before_reset");
  if (kind == kLstm) couples_input_and_forget = node.Flag("input_forget");

  const std::vector<size_t> usual = kind == kRnn   ? std::vector<size_t>{1}
                                    : kind == kGru ? std::vector<size_t>{0, 1}
                                                   : std::vector<size_t>{0, 1, 1};
  const size_t count = usual.size() * static_cast<size_t>(directions);
  const std::vector<std::string> names = node.Strings("activations");
  Require(names.empty() || names.size() >= count, "it needs {} activations, but has {}", count, names.size());
  const std::vector<float> alphas = node.Floats("activation_alpha");
  const std::vector<float> betas = node.Floats("activation_beta");
  for (size_t i = 0, next_alpha = 0, next_beta = 0; i < count; ++i) {
    const size_t which = names.empty() ? usual[i % usual.size()] : FindActivation(names[i]);
    const ActivationKind& function = kActivations[which];
    activations.push_back(
        {which, function.parameters > 0 && next_alpha < alphas.size() ? alphas[next_alpha++] : function.alpha,
         function.parameters > 1 && next_beta < betas.size() ? betas[next_beta++] : function.beta});
    has_default_activations = has_default_activations && which == usual[i % usual.size()];
  }
}

void Recurrent::Infer(const Operands& in, Results out) const {
  for (const Input matrix : {kX, kWeights, kRecurrence}) in.RequireRank(matrix, "each of X, W and R", 3, 3);
  const Dims x = in[kX].type.shape.value_or(Dims(3));
  const Dim steps = x[batch_first ? 1 : 0];
  const Dim batch = x[batch_first ? 0 : 1];
  const Dim hidden = hidden_size ? Dim(*hidden_size) : in[kRecurrence].type.shape.value_or(Dims(3))[2];
  const Dims state = batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  in.RequireShape(kWeights, "W", {directions, hidden * gates(), x[2]});
  in.RequireShape(kRecurrence, "R", {directions, hidden * gates(), hidden});
  in.RequireShape(kBias, "B", {directions, hidden * (2 * gates())});
  in.RequireShape(kLengths, "sequence_lens", {batch});
  in.RequireShape(kInitialHidden, "initial_h", state);
  in.RequireShape(kInitialCell, "initial_c", state);
  in.RequireShape(kPeepholes, "P", {directions, hidden * 3});
  for (TensorType& final_state : out.subspan(1)) final_state.shape = state;
  out[0].shape = batch_first ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden};
}

void Recurrent::Run(Inputs in, Outputs out) const {
  const int64_t steps = in[kX].dim(batch_first ? 1 : 0);
  const int64_t batch = in[kX].dim(batch_first ? 0 : 1);
  const int64_t size = in[kRecurrence].dim(2);
  ForEachIndex({directions, batch}, [&](const Shape& index, int64_t /*flat*/) {
    const int64_t d = index[0];
    const int64_t b = index[1];
    const int64_t length = in.has(kLengths) ? in[kLengths].Integer(b) : steps;
    Require(length >= 0 && length <= steps, "sequence length {} is not between 0 and {}", length, steps);
    const int64_t state = (batch_first ? b * directions + d : d * batch + b) * size;
    Cell cell(*this, in, d);
    for (int64_t j = 0; j < size; ++j) {
      if (in.has(kInitialHidden)) cell.hidden[ToSize(j)] = in[kInitialHidden].Real(state + j);
      if (in.has(kInitialCell)) cell.memory[ToSize(j)] = in[kInitialCell].Real(state + j);
    }
    for (int64_t s = 0; s < steps; ++s) {
      const int64_t t = s < length && (reverse || d == 1) ? length - 1 - s : s;
      if (s < length) cell.Step((batch_first ? b * steps + t : t * batch + b) * in[kX].dim(2));
      const int64_t y = (batch_first ? (b * steps + t) * directions + d : (t * directions + d) * batch + b) * size;
      for (int64_t j = 0; out.has(0) && j < size; ++j) out[0].SetReal(y + j, s < length ? cell.hidden[ToSize(j)] : 0);
    }
    for (int64_t j = 0; j < size; ++j) {
      if (out.has(1)) out[1].SetReal(state + j, length > 0 ? cell.hidden[ToSize(j)] : 0);
      if (out.has(2)) out[2].SetReal(state + j, length > 0 ? cell.memory[ToSize(j)] : 0);
    }
  });
}

OpGroup RecurrentOps() { return kRecurrentRows; }

}  // namespace edgeinfer
