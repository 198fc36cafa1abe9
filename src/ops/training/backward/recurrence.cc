// The gates lie in ONNX's order: input, output, forget, candidate in an LSTM, and update, reset, candidate in a GRU.
// Both passes keep their running states, and their temporary values, in their outputs.
#include "ops/training/backward/recurrence.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "ops/node_view.h"

namespace edgeinfer {
namespace {

constexpr size_t kLengthsInput = 3;

class PlainRecurrenceMath : public RecurrenceMath {
 public:
  PlainRecurrenceMath(const Recurrence& op, const Tensor& weights)
      : op_(op), weights_(weights.data<float>()), hidden_(ToSize(weights.dim(1))) {}

  void AddProduct(size_t factor, const float* a, size_t a_stride, float* y, size_t y_stride,
                  size_t rows) const override {
    const auto [first, gates] = op_.Factors(hidden_)[factor];
    for (size_t row = 0; row < rows; ++row, a += a_stride, y += y_stride) {
      for (size_t i = 0; i < gates * hidden_; ++i) {
        const float weight = weights_[first * hidden_ + i];
        op_.backward ? y[i % hidden_] += a[i / hidden_] * weight : y[i / hidden_] += a[i % hidden_] * weight;
      }
    }
  }
  void Sigmoid(float* x, size_t count) const override {
    std::transform(x, x + count, x, [](float v) { return 1 / (1 + std::exp(-v)); });
  }
  void Tanh(float* x, size_t count) const override {
    std::transform(x, x + count, x, [](float v) { return std::tanh(v); });
  }

 private:
  const Recurrence& op_;
  const float* weights_;
  size_t hidden_;
};

// Some items of the batch, at one time step.
class RecurrenceWalk {
 public:
  RecurrenceWalk(const Recurrence& op, Inputs in, Outputs out, const RecurrenceMath& math, size_t first, size_t count)
      : op_(op),
        in_(in),
        out_(out),
        math_(math),
        first_(first),
        count_(count),
        batch_(ToSize(in[0].dim(1))),
        gates_(ToSize(in[1].dim(0))),
        size_(ToSize(in[1].dim(1))),
        is_gru_(op.cell == Recurrence::kGru || op.cell == Recurrence::kGruResetAfter) {}

  void Run() {
    const size_t steps = ToSize(in_[0].dim(0));
    const size_t states = op_.backward ? 2 : 1;
    for (const size_t k : {0, 1}) {
      const size_t input = (op_.backward ? 6 : 4) + k;
      float* state = State(states + k, 0);
      in_.has(input) ? std::copy_n(in_[input].data<float>() + first_ * size_, count_ * size_, state)
                     : std::fill_n(state, count_ * size_, 0.0F);
    }
    for (size_t step = 0; step < steps; ++step) {
      time_ = op_.reverse != op_.backward ? steps - 1 - step : step;
      op_.backward ? StepBack() : Step();
    }
  }

 private:
  size_t Row(const Tensor& tensor, size_t item) const {
    return (time_ * batch_ + first_ + item) * static_cast<size_t>(tensor.dim(2));
  }
  const float* In(size_t i, size_t item) const { return in_[i].data<float>() + Row(in_[i], item); }
  float* Out(size_t k, size_t item) const { return out_[k].data<float>() + Row(out_[k], item); }
  float* State(size_t k, size_t item) const { return out_[k].data<float>() + (first_ + item) * size_; }
  bool HasEnded(size_t item) const {
    return in_.has(kLengthsInput) &&
           static_cast<int64_t>(time_) >= in_[kLengthsInput].Integer(static_cast<int64_t>(first_ + item));
  }

  void Step() const {
    enum { kAll, kHidden, kCell, kGates, kBefore, kExtra };
    const size_t candidate = 2 * size_;
    std::copy_n(State(kHidden, 0), count_ * size_, Out(kBefore, 0));
    std::copy_n(State(kCell, 0), count_ * size_, Out(kExtra, 0));
    std::copy_n(In(0, 0), count_ * gates_, Out(kGates, 0));
    const size_t biased = op_.cell == Recurrence::kGruResetAfter ? candidate : gates_;
    for (size_t item = 0; in_.has(2) && item < count_; ++item) {
      const auto* bias = in_[2].data<float>();
      std::transform(bias, bias + biased, Out(kGates, item), Out(kGates, item), std::plus());
      std::copy(bias + biased, bias + gates_, Out(kExtra, item));
    }
    math_.AddProduct(0, Out(kBefore, 0), size_, Out(kGates, 0), gates_, count_);
    for (size_t item = 0; is_gru_ && item < count_; ++item) {
      float* gates = Out(kGates, item);
      math_.Sigmoid(gates, candidate);
      if (op_.cell == Recurrence::kGru)
        std::transform(gates + size_, gates + candidate, Out(kBefore, item), Out(kExtra, item), std::multiplies());
    }
    if (op_.cell == Recurrence::kGru)
      math_.AddProduct(1, Out(kExtra, 0), size_, Out(kGates, 0) + candidate, gates_, count_);
    if (op_.cell == Recurrence::kGruResetAfter)
      math_.AddProduct(1, Out(kBefore, 0), size_, Out(kExtra, 0), size_, count_);

    for (size_t item = 0; item < count_; ++item) {
      float* y = Out(kAll, item);
      if (HasEnded(item)) {
        std::fill_n(y, size_, 0.0F);
        continue;
      }
      Activate(Out(kGates, item), Out(kBefore, item), Out(kExtra, item), State(kCell, item), y);
      std::copy_n(y, size_, State(kHidden, item));
    }
  }

  void Activate(float* gates, const float* before, const float* extra, float* cell, float* y) const {
    const size_t n = size_;
    if (op_.cell == Recurrence::kLstm) {
      math_.Sigmoid(gates, 3 * n);
      math_.Tanh(gates + 3 * n, n);
      for (size_t j = 0; j < n; ++j) y[j] = cell[j] = gates[2 * n + j] * extra[j] + gates[j] * gates[3 * n + j];
      math_.Tanh(y, n);
      for (size_t j = 0; j < n; ++j) y[j] *= gates[n + j];
    } else if (is_gru_) {
      for (size_t j = 0; op_.cell == Recurrence::kGruResetAfter && j < n; ++j)
        gates[2 * n + j] += gates[n + j] * extra[j];
      math_.Tanh(gates + 2 * n, n);
      for (size_t j = 0; j < n; ++j) y[j] = gates[2 * n + j] + gates[j] * (before[j] - gates[2 * n + j]);
    } else {
      if (op_.cell == Recurrence::kTanh) math_.Tanh(gates, n);
      for (size_t j = 0; j < n; ++j) y[j] = op_.cell == Recurrence::kRelu ? std::max(gates[j], 0.0F) : gates[j];
    }
  }

  void StepBack() const {
    enum { kOfInput, kOfState, kHidden, kCell };
    const size_t n = size_;
    for (size_t item = 0; item < count_; ++item) {
      float* hidden = State(kHidden, item);
      std::fill_n(Out(kOfInput, item), gates_, 0.0F);
      if (!HasEnded(item)) {
        if (in_.has(5)) std::transform(hidden, hidden + n, In(5, item), hidden, std::plus());
        Differentiate(In(0, item), In(2, item), In(4, item), hidden, State(kCell, item), Out(kOfInput, item));
      }
    }
    if (op_.cell == Recurrence::kGru) PassResetGate();
    std::copy_n(Out(kOfInput, 0), count_ * gates_, Out(kOfState, 0));
    for (size_t item = 0; op_.cell == Recurrence::kGruResetAfter && item < count_; ++item) {
      float* candidate = Out(kOfState, item) + 2 * n;
      std::transform(candidate, candidate + n, In(0, item) + n, candidate, std::multiplies());
    }
    math_.AddProduct(0, Out(kOfState, 0), gates_, State(kHidden, 0), n, count_);
    if (op_.cell == Recurrence::kGruResetAfter)
      math_.AddProduct(1, Out(kOfState, 0) + 2 * n, gates_, State(kHidden, 0), n, count_);
  }

  // Fills `d`, the gradient of the gates before their activation. In `hidden` it leaves what does not pass through R.
  void Differentiate(const float* gates, const float* before, const float* extra, float* hidden, float* cell,
                     float* d) const {
    const size_t n = size_;
    if (op_.cell == Recurrence::kLstm) {
      for (size_t j = 0; j < n; ++j) d[j] = gates[2 * n + j] * extra[j] + gates[j] * gates[3 * n + j];
      math_.Tanh(d, n);
      for (size_t j = 0; j < n; ++j) {
        const auto [input, output, forget, candidate] =
            std::array{gates[j], gates[n + j], gates[2 * n + j], gates[3 * n + j]};
        const float squashed = d[j];
        const float total = cell[j] + hidden[j] * output * (1 - squashed * squashed);
        d[j] = total * candidate * input * (1 - input);
        d[n + j] = hidden[j] * squashed * output * (1 - output);
        d[2 * n + j] = total * extra[j] * forget * (1 - forget);
        d[3 * n + j] = total * input * (1 - candidate * candidate);
        cell[j] = total * forget;
        hidden[j] = 0;
      }
      return;
    }
    for (size_t j = 0; is_gru_ && j < n; ++j) {
      const auto [update, reset, candidate] = std::array{gates[j], gates[n + j], gates[2 * n + j]};
      d[j] = hidden[j] * (before[j] - candidate) * update * (1 - update);
      d[2 * n + j] = hidden[j] * (1 - update) * (1 - candidate * candidate);
      if (op_.cell == Recurrence::kGruResetAfter) d[n + j] = d[2 * n + j] * extra[j] * reset * (1 - reset);
      hidden[j] *= update;
    }
    for (size_t j = 0; !is_gru_ && j < n; ++j) {
      d[j] = hidden[j] * (op_.cell == Recurrence::kTanh ? 1 - gates[j] * gates[j] : gates[j] > 0 ? 1.0F : 0.0F);
      hidden[j] = 0;
    }
  }

  // For a GRU that resets its state before R: the candidate's gradient goes back through R, and then splits.
  void PassResetGate() const {
    const size_t n = size_;
    math_.AddProduct(1, Out(0, 0) + 2 * n, gates_, Out(0, 0) + n, gates_, count_);
    for (size_t item = 0; item < count_; ++item) {
      float* d = Out(0, item) + n;
      float* hidden = State(2, item);
      const float* reset = In(0, item) + n;
      const float* before = In(2, item);
      for (size_t j = 0; j < n; ++j) {
        hidden[j] += d[j] * reset[j];
        d[j] *= before[j] * reset[j] * (1 - reset[j]);
      }
    }
  }

  const Recurrence& op_;
  Inputs in_;
  Outputs out_;
  const RecurrenceMath& math_;
  size_t first_;
  size_t count_;
  size_t batch_;
  size_t gates_;
  size_t size_;
  bool is_gru_;
  size_t time_ = 0;
};

}  // namespace

Recurrence::Recurrence(NodeView& node, bool is_gradient)
    : backward(is_gradient), cell(static_cast<Cell>(node.Int("cell"))), reverse(node.Flag("reverse")) {}

void Recurrence::Infer(const Operands& in, Results out) const {
  const Dims& gates = in[0].shape();
  const Dims state = {gates[1], in[1].dim(1)};
  const Dims all = {gates[0], state[0], state[1]};
  in.RequireShape(kLengthsInput, "sequence_lens", {gates[1]});
  for (const size_t k : {0, 1}) in.RequireShape((backward ? 6 : 4) + k, "a first state", state);
  const std::vector<Dims> shapes =
      backward ? std::vector{gates, gates, state, state} : std::vector{all, state, state, gates, all, all};
  for (size_t k = 0; k < shapes.size(); ++k) out[k].shape = shapes[k];
}

std::array<Recurrence::Factor, 2> Recurrence::Factors(size_t hidden) const {
  if (cell == kGru || cell == kGruResetAfter) return {Factor{0, 2 * hidden}, Factor{2 * hidden, hidden}};
  return {Factor{0, cell == kLstm ? 4 * hidden : hidden}, Factor()};
}

void Recurrence::RunItems(Inputs in, Outputs out, const RecurrenceMath& math, size_t first, size_t count) const {
  RecurrenceWalk(*this, in, out, math, first, count).Run();
}

void Recurrence::Run(Inputs in, Outputs out) const {
  RunItems(in, out, PlainRecurrenceMath(*this, in[1]), 0, ToSize(in[0].dim(1)));
}

}  // namespace edgeinfer
