#include "ops/nn/windowed.h"

namespace edgeinfer {
namespace {

// Sizes stay symbolic where the output is linear in the input.
Dim SymbolicSize(const Window& window, size_t axis, const Dim& input, bool transposed) {
  const int64_t stride = window.strides[axis];
  const int64_t span = (window.kernel[axis] - 1) * window.dilations[axis] + 1;
  const int64_t padding = window.pads[axis] + window.pads[axis + window.rank()];
  const bool same = window.auto_pad != AutoPad::kExplicit;
  if (transposed) {
    if (!window.output_shape.empty()) return window.output_shape[axis];
    return same ? input * stride : (input - 1) * stride + (span + window.output_padding[axis] - padding);
  }
  if (stride != 1 || window.ceil_mode) return {};
  return same ? input : input + (padding - span + 1);
}

}  // namespace

Window ReadWindow(NodeView& node) {
  Window window;
  window.kernel = Shape(node.Ints("kernel_shape"));
  window.strides = Shape(node.Ints("strides"));
  window.dilations = Shape(node.Ints("dilations"));
  window.pads = IntList(node.Ints("pads"));
  const int mode = node.Choice<int>("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (mode != 0) window.pads = {};
  window.auto_pad = mode == 1 ? AutoPad::kSameUpper : mode == 2 ? AutoPad::kSameLower : AutoPad::kExplicit;
  return window;
}

Dims WindowedShape(const Operator& op, const Window& window, const Dims& input, const Dim& channels, bool transposed) {
  const size_t rank = window.rank() + 2;
  Require(window.rank() > 0 && input.size() == rank,
          "a kernel of shape {} needs an input of rank {}, but it has shape {}", window.kernel, rank, input);
  Dims shape = input;
  shape[op.Axis(1, rank)] = channels;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim& size = shape[op.Axis(static_cast<int64_t>(axis) + 2, rank)];
    if (size.is_number()) {
      size = (transposed ? window.ResolveTransposed(axis, size.number()) : window.Resolve(axis, size.number())).output;
    } else {
      size = SymbolicSize(window, axis, size, transposed);
    }
  }
  return shape;
}

Image::Image(const Operator& op, const Shape& shape) : batch(shape[0]), channels(shape[op.Axis(1, shape.size())]) {
  const Shape dense = DenseStrides(shape);
  batch_stride = dense[0];
  channel_stride = dense[op.Axis(1, shape.size())];
  for (int64_t axis = 2; axis < std::ssize(shape); ++axis) {
    sizes.push_back(shape[op.Axis(axis, shape.size())]);
    strides.push_back(dense[op.Axis(axis, shape.size())]);
  }
}

WindowWalk::WindowWalk(const Window& window, const Image& input, bool transposed)
    : strides_(input.strides), transposed_(transposed) {
  for (size_t i = 0; i < window.rank(); ++i) {
    axes_[i] = transposed ? window.ResolveTransposed(i, input.sizes[i]) : window.Resolve(i, input.sizes[i]);
  }
}

}  // namespace edgeinfer
