// One direction of an RNN, GRU or LSTM, without the product of its input and W; and the gradient of that.
//
// Forward, it takes that product [T,B,gates], R [gates,H], R's bias, the lengths, and the first hidden and cell states.
// It gives every hidden state, the last hidden and cell states, and a tape for the way back: the activated gates, the
// hidden state before each step, and one more value per unit. That is the cell before the step in an LSTM. In a GRU it
// is what the reset gate multiplies if that comes after R, and otherwise what it gives.
//
// Backward, it takes the gates, R, the earlier hidden states, the lengths, the rest of the tape, and the gradients of
// the three results. It gives those of the product with W, of the product with R, and of the two first states.
#pragma once

#include <array>
#include <cstddef>

#include "ops/operator.h"

namespace edgeinfer {

// What the reference kernel and the fast one do differently.
class RecurrenceMath {
 public:
  virtual ~RecurrenceMath() = default;
  // y += a times that entry of Recurrence::Factors().
  virtual void AddProduct(size_t factor, const float* a, size_t a_stride, float* y, size_t y_stride,
                          size_t rows) const = 0;
  virtual void Sigmoid(float* x, size_t count) const = 0;
  virtual void Tanh(float* x, size_t count) const = 0;
};

struct Recurrence : Operator {
  enum Cell { kTanh, kRelu, kLstm, kGru, kGruResetAfter };

  // Rows of R, each H long. The forward pass multiplies by their transpose.
  struct Factor {
    size_t first_row = 0;
    size_t rows = 0;
  };

  Recurrence(NodeView& node, bool is_gradient);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // A GRU's candidate has a product of its own. For the other cells the second is empty.
  std::array<Factor, 2> Factors(size_t hidden) const;
  // Runs these items of the batch, which are independent of the others.
  void RunItems(Inputs in, Outputs out, const RecurrenceMath& math, size_t first, size_t count) const;

  bool backward;
  Cell cell;
  bool reverse;
};

}  // namespace edgeinfer
