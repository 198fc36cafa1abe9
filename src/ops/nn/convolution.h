#pragma once

#include "ops/element_walk.h"
#include "ops/nn/windowed.h"

namespace edgeinfer {

// Conv and ConvTranspose, and the base of the quantized convolutions.
struct Conv : Operator {
  Conv(NodeView& node, bool transpose);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Window WindowFor(const Shape& weights) const { return window.WithKernel(Shape(std::span(weights).subspan(2))); }

  bool transposed;
  int64_t group;
  Window window;

 protected:
  std::optional<Dims> OutputShape(const Operands& in, size_t weights, size_t bias) const;

  // Calls store(position in y, output channel, the sum of product(position in x, position in w, output channel)).
  template <typename Product, typename Store>
  void Convolve(const Shape& x_shape, const Shape& w_shape, const Shape& y_shape, const Product& product,
                const Store& store) const {
    const Image x(*this, x_shape);
    const Image y(*this, y_shape);
    const WindowWalk walk(WindowFor(w_shape), x, transposed);
    const Shape w_strides = DenseStrides(w_shape);
    const int64_t inputs = x.channels / group;
    const int64_t outputs = y.channels / group;
    const int64_t w_step = w_strides[transposed ? 0 : 1];
    for (int64_t n = 0; n < y.batch; ++n) {
      for (int64_t m = 0; m < y.channels; ++m) {
        const int64_t x_first = x.Offset(n, m / outputs * inputs);
        const int64_t w_first =
            transposed ? m / outputs * inputs * w_strides[0] + m % outputs * w_strides[1] : m * w_strides[0];
        ForEachIndex(y.sizes, [&](const Shape& position, int64_t /*flat*/) {
          decltype(product(0, 0, 0)) sum = 0;
          walk.ForEachTap(position, [&](int64_t tap, int64_t offset) {
            auto part = sum;
            for (int64_t c = 0; c < inputs; ++c)
              part += product(x_first + offset + c * x.channel_stride, w_first + tap + c * w_step, m);
            sum = part;
          });
          store(y.Offset(n, m) + OffsetOf(position, y.strides), m, sum);
        });
      }
    }
  }
};

}  // namespace edgeinfer
