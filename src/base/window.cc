#include "base/window.h"

#include <limits>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// Keeps products of two window parameters within int64, and each within the 32 bits that kernels take.
constexpr int64_t kLargestParameter = std::numeric_limits<int32_t>::max();

template <typename List>
void Complete(List& list, const char* name, size_t size, int64_t minimum) {
  if (list.empty()) list = List(size, minimum);
  Require(list.size() == size, "{} {} should have {} entries", name, list, size);
  for (const int64_t value : list) {
    Require(value >= minimum && value <= kLargestParameter, "{} {} must lie between {} and {}", name, list, minimum,
            kLargestParameter);
  }
}

WindowAxis ExplicitAxis(const Window& window, size_t axis, int64_t input) {
  return {.input = input,
          .kernel = window.kernel[axis],
          .stride = window.strides[axis],
          .dilation = window.dilations[axis],
          .pad_begin = window.pads[axis],
          .pad_end = window.pads[axis + window.rank()]};
}

void SharePadding(WindowAxis& axis, int64_t total, bool extra_at_end) {
  axis.pad_begin = extra_at_end ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

}  // namespace

Window Window::WithKernel(const Shape& kernel_shape) const {
  Require(kernel.empty() || kernel == kernel_shape, "kernel_shape {} differs from the weights' {}", kernel,
          kernel_shape);
  Window window = *this;
  window.kernel = kernel_shape;
  Complete(window.kernel, "kernel_shape", window.rank(), 1);
  Require(ElementCount(window.kernel) <= kLargestParameter, "kernel_shape {} has more than the limit of {} taps",
          window.kernel, kLargestParameter);
  Complete(window.strides, "strides", window.rank(), 1);
  Complete(window.dilations, "dilations", window.rank(), 1);
  Complete(window.pads, "pads", 2 * window.rank(), 0);
  Complete(window.output_padding, "output_padding", window.rank(), 0);
  if (output_shape.size() == window.rank() + 2) window.output_shape = Shape(std::span(output_shape).subspan(2));
  if (!output_shape.empty()) Complete(window.output_shape, "output_shape", window.rank(), 0);
  return window;
}

WindowAxis Window::Resolve(size_t axis, int64_t input) const {
  WindowAxis a = ExplicitAxis(*this, axis, input);
  if (auto_pad != AutoPad::kExplicit) {
    a.output = CeilDiv(input, a.stride);
    const int64_t total = CheckedAdd((a.output - 1) * a.stride, a.span()) - input;
    SharePadding(a, std::max<int64_t>(0, total), auto_pad == AutoPad::kSameUpper);
    return a;
  }
  const int64_t padded = CheckedAdd(input, a.pad_begin + a.pad_end);
  const int64_t reach = CheckedAdd(padded, ceil_mode ? a.stride - 1 : 0) - a.span();
  Require(reach >= 0,
          "the window spans {} on spatial axis {}, but the padded input has only {}; is the input too small?", a.span(),
          axis, padded);
  a.output = reach / a.stride + 1;
  if (ceil_mode && (a.output - 1) * a.stride >= input + a.pad_begin) --a.output;  // It would start in the padding.
  return a;
}

WindowAxis Window::ResolveTransposed(size_t axis, int64_t input) const {
  WindowAxis a = ExplicitAxis(*this, axis, input);
  const int64_t unpadded = CheckedAdd(CheckedMul(input - 1, a.stride), a.span() + output_padding[axis]);
  if (!output_shape.empty() || auto_pad != AutoPad::kExplicit) {
    a.output = output_shape.empty() ? CheckedMul(input, a.stride) : output_shape[axis];
    SharePadding(a, std::max<int64_t>(0, unpadded - a.output), auto_pad == AutoPad::kSameUpper);
    a.pad_end = unpadded - a.output - a.pad_begin;  // Negative where the output is longer than the taps reach.
    return a;
  }
  a.output = unpadded - a.pad_begin - a.pad_end;
  Require(a.output >= 0, "pads {} remove more than the whole output on spatial axis {}", pads, axis);
  return a;
}

}  // namespace edgeinfer
