// The inner loops that only training uses. They stand apart from Loops, so that a program that does not train links
// none.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

// `rows` rows of `length` floats. Strides count elements.
struct RowsJob {
  const float* x;
  size_t x_stride;
  float* y;
  size_t y_stride;
  size_t rows;
  size_t length;
};

struct DepthwiseTap {
  const float* x;  // What it reads for the first pixel.
  size_t weight;   // Where its channels start in the weights.
};

// A run of pixels that all have the same taps. Steps lead from one pixel to the next.
struct TapsJob {
  const DepthwiseTap* taps;
  size_t tap_count;
  size_t x_step;
  size_t y_step;
  size_t pixels;
  size_t channels;
};

// Normalization over `count` elements whose channels repeat every `period`. With d = x - mean, the output is
// clamp(d * gain + bias), and a gradient counts only where that lies strictly between the bounds.
struct NormJob {
  const float* x;
  const float* gradient;
  size_t count;
  size_t period;
  const float* mean;
  const float* gain;
  const float* bias;
  float min;
  float max;
};

// The gradient is first multiplied by `gradient_scale`.
struct UpdateJob {
  float* weights;
  float* first_moment;  // Null for SGD without momentum.
  float* second_moment;
  const float* gradient;
  size_t count;
  float gradient_scale;
  float decay;  // AdamW multiplies the weights by this. SGD adds the weights times this to the gradient.
  float step;   // The learning rate, over AdamW's first bias correction.
  float beta1;  // Or SGD's momentum.
  float beta2;
  float rest1;  // 1 - beta1 and 1 - beta2, rounded once.
  float rest2;
  float inverse_correction;  // 1 / sqrt(1 - beta2^t)
  float epsilon;
};

using SlopeFunction = void (*)(const float* gradient, const float* v, float* y, size_t count, float a, float b);

struct BackwardLoops {
  // Copies whole vectors, so it reads and writes up to 15 floats past each row. A null `x` gives zeros.
  void (*copy_vectors)(const RowsJob&);
  void (*add_rows)(const RowsJob&);
  // y[i * y_stride + row] = x[row * x_stride + i]
  void (*transpose)(const RowsJob&);

  // y = bias + the sum over the taps of x * weights.
  void (*depthwise)(const TapsJob&, const float* weights, const float* bias, float* y);
  // For each tap, weights += the sum over the pixels of x * y.
  void (*depthwise_weights)(const TapsJob&, float* weights, const float* y);
  // Adds each pixel's gradient to `dx` at the first tap where x equals y. `dx` is laid out as `x`, the taps' tensor.
  void (*max_pool_gradient)(const TapsJob&, const float* x, const float* y, const float* gradient, float* dx);
  // The same for every tap, times `share`.
  void (*average_pool_gradient)(const TapsJob&, const float* x, float share, const float* gradient, float* dx);

  void (*normalize)(const NormJob&, float* y);
  // Adds d and d * d, or with a gradient that and gradient * d, to `period` sums each.
  void (*norm_sums)(const NormJob&, float* first, float* second);
  // y = gradient * gain + d * slope + offset.
  void (*norm_gradient)(const NormJob&, const float* slope, const float* offset, float* y);

  // Null for an unknown function.
  SlopeFunction (*slope)(const char* function);
  void (*dropout)(const float* x, float* y, size_t count, uint32_t first, uint32_t key, float ratio);

  float (*sum_of_squares)(const float* x, size_t count);
  void (*adamw)(const UpdateJob&);
  void (*sgd)(const UpdateJob&);
};

// For the instruction set of BestLoops().
const BackwardLoops& BestBackwardLoops();

}  // namespace edgeinfer
