// The inner loops of our own kernels. They are plain C++ that the compiler vectorizes, built once per instruction
// set (see CMakeLists.txt) and chosen through cpuinfo. Unless a comment says otherwise, an output may be an input.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

// `a` and `b` are the operator's Unary::alpha and Unary::beta.
using UnaryFunction = void (*)(const float* x, float* y, size_t count, float a, float b);

struct UnaryLoop {
  const char* name;  // That of the operator that it runs; or, in lower case, of something else.
  UnaryFunction run;
};

enum class BinaryLoop {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kPRelu,
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kPow,
  kFmod,
};
enum class MapLoop { kIsNan, kIsInf, kIsPositiveInf, kIsNegativeInf, kNot, kAbs, kNeg, kSign };
enum class LoopType { kFloat32, kFloat64, kInt32, kInt64, kUint8, kInt8, kBool };
enum class ReduceLoop { kSum, kMax, kMin, kProduct };

// `rows` rows of `length` results from up to three operands. A step is 1, or 0 to repeat one element along the row.
struct RowBlock {
  struct Operand {
    const void* data;
    size_t step;
    size_t row_stride;  // In elements.
  };
  Operand in[3];  // NOLINT(modernize-avoid-c-arrays): no library template may be compiled per instruction set.
  void* out;
  size_t rows;
  size_t length;
  float min;  // A float sum is clamped.
  float max;
  // For int8 arithmetic: of the two operands and the result.
  float scales[3];
  float zero_points[3];
};

using RowFunction = void (*)(const RowBlock&);
using CastFunction = void (*)(const void* x, void* y, size_t count);
using ClipFunction = void (*)(const void* x, void* y, size_t count, const void* min, const void* max);

// The loops of one reduction on one type. NaN wins a comparison, and `scale` applies only to floats. Not in place.
struct Reducer {
  // y[row] = scale * (the reduction of that row of x).
  void (*rows)(const void* x, void* y, size_t rows, size_t length, double scale);
  // y[i] = scale * (the reduction of x[k * stride + i] over k < count).
  void (*columns)(const void* x, void* y, size_t count, size_t stride, size_t length, double scale);
  // For extremes: the first or last k that has it, in each of `lines` columns. With a stride of 1, in as many rows.
  void (*find)(const void* x, int64_t* y, size_t count, size_t stride, size_t lines, bool last);
  // For sums: y[k * step + i] is that of x[i] to x[k * step + i], for k < count and i < length.
  void (*running)(const void* x, void* y, size_t count, ptrdiff_t step, size_t length);
};

// Each output is the sum of `taps` weighted pixels of x. Not in place.
struct MixJob {
  const float* x;
  const int32_t* offsets;  // In elements, at [tap * tap_stride + output] as are the weights. A negative one is skipped.
  const float* weights;
  size_t taps;
  size_t tap_stride;
  size_t outputs;
  size_t channels;
  float* y;
  size_t y_stride;
  bool continues;  // From what y holds, and not from zero.
  bool takes_max;  // In place of the sum.
};

// One spatial axis of the input of GridSample.
struct GridAxis {
  int32_t size;
  int32_t stride;
  size_t taps;  // 1 for the nearest pixel, 2 for linear and 4 for cubic interpolation.
  bool aligns_corners;
  bool confines;  // What lies outside reads the border, or its reflection, and not zero.
  bool reflects;
};

inline constexpr size_t kGridBlock = 64;

struct WindowTap {
  size_t number;  // Within the window.
  size_t pixel;   // Of the input, under the first output.
};

// A depthwise convolution, for outputs whose windows have the same taps on the input. Steps count elements.
struct SlideJob {
  const float* x;
  size_t x_step;
  const WindowTap* taps;
  size_t tap_count;
  const float* weights;  // [tap][channel]
  const float* bias;
  float* y;
  size_t y_step;
  size_t outputs;
  size_t channels;
  float min;
  float max;
};

// The taps of a pool's window that lie on the input, along one axis of a channels-first plane.
struct PoolSpan {
  size_t first;  // In elements.
  size_t count;
  float share;  // Of each in the result.
};

// Gives each of `count` lines the sum or the maximum of the input rows under one window.
struct PoolDownJob {
  const float* x;
  size_t width;
  PoolSpan layers;
  size_t layer_step;
  const PoolSpan* rows;
  size_t row_step;
  size_t count;
  float* lines;
  size_t line_step;
};

// For each of `rows` rows: y[i * planes + p] = x[p * plane_stride + i], for i < length. Strides count elements.
struct InterleaveJob {
  const void* x;
  size_t x_stride;
  size_t plane_stride;
  void* y;
  size_t y_stride;
  size_t rows;
  size_t planes;
  size_t length;
  size_t element_size;  // 1, 2 or 4.
};

struct CompactLoops;
struct IntegerProducts;
struct Tiles;

struct Loops {
  const char* instruction_set;

  // The micro-kernels of layers. Those for float16 may be null.
  const Tiles* float_tiles;
  const Tiles* half_tiles;
  const Tiles* int8_tiles;
  // Those for weights that stay in their stored format.
  const CompactLoops* compact;
  const IntegerProducts* integer_products;
  // Not in place.
  void (*interleave)(const InterleaveJob& job);
  // Its inverse, for one row of 2 to 4 planes of 1 or 4 bytes: y[p * plane_stride + i] = x[i * planes + p].
  void (*deinterleave)(const InterleaveJob& job);

  const UnaryLoop* unary;
  size_t unary_count;
  // These return null for what they lack.
  RowFunction (*binary)(BinaryLoop kind, LoopType type);
  RowFunction (*where)(size_t element_size);
  CastFunction (*cast)(LoopType from, LoopType to);
  CastFunction (*map)(MapLoop kind, LoopType type);
  ClipFunction (*clip)(LoopType type);
  Reducer (*reducer)(ReduceLoop kind, LoopType type);

  // Reducer::rows and Reducer::columns, for float32.
  void (*reduce_rows)(ReduceLoop kind, const float* x, float* y, size_t rows, size_t length, float scale);
  void (*reduce_columns)(ReduceLoop kind, const float* x, float* y, size_t count, size_t stride, size_t length,
                         float scale);

  void (*mix_pixels)(const MixJob& job);
  // Takes the tables of a MixJob with `earlier` taps for kGridBlock outputs, and gives each tap those of one more axis.
  void (*add_grid_axis)(const GridAxis& axis, const float* coordinates, size_t earlier, int32_t* offsets,
                        float* weights);
  void (*slide_depthwise)(const SlideJob& job);
  void (*pool_down)(ReduceLoop kind, const PoolDownJob& job);
  // For each of `rows` dense rows of y: y[i] = x[i * step] * shares[i].
  void (*pick_columns)(const float* x, size_t x_stride, size_t step, const float* shares, float* y, size_t rows,
                       size_t length);
  // Adds each row of x to one of y.
  void (*add_rows)(const float* x, size_t x_stride, float* y, size_t y_stride, size_t rows, size_t length);

  void (*softmax_rows)(const float* x, float* y, size_t rows, size_t length, bool logarithm);
  // `scale` has one value per column, as has `bias`, which may be null.
  void (*normalize_rows)(const float* x, float* y, size_t rows, size_t length, const float* scale, const float* bias,
                         float epsilon, bool centered);
  // Of each of `length` columns: its mean, and the sum of its squared distances from that.
  void (*column_moments)(const float* x, size_t rows, size_t length, float* means, float* distances);
  // y = (x - mean) * gain + bias, with one of each per column.
  void (*rescale_columns)(const float* x, float* y, size_t rows, size_t length, const float* means, const float* gains,
                          const float* biases);

  // 8-bit data, signed or not. Rounding is to nearest, ties to even. None of these works in place, except flip_sign.
  // The smallest range that covers x and 0, ignoring NaN.
  void (*find_range)(const float* x, size_t count, float* low, float* high);
  void (*quantize)(const float* x, void* y, size_t count, float scale, int32_t zero_point, bool is_signed);
  void (*dequantize)(const void* x, float* y, size_t count, float scale, int32_t zero_point, bool is_signed);
  void (*widen)(const void* x, int16_t* y, size_t count, int32_t zero_point, bool is_signed);
  void (*flip_sign)(const uint8_t* x, uint8_t* y, size_t count);
  RowFunction (*int8_arithmetic)(BinaryLoop kind);
  // These two update y[i] with x[k * stride + i] for each k < count.
  void (*max_int8)(const int8_t* x, int8_t* y, size_t count, size_t stride, size_t length);
  void (*sum_int8)(const int8_t* x, int32_t* y, size_t count, size_t stride, size_t length);
  // y[i] -= factors[i] * (the sum of x), wrapping around.
  void (*subtract_row_term)(const int8_t* x, size_t depth, const uint32_t* factors, uint32_t* y, size_t count);
  // Replaces int32 sums by the floats sums[i] * factors[i * step] + bias[i]. `step` is 0 or 1, and `bias` may be null.
  void (*scale_sums)(void* sums, const float* factors, size_t step, const float* bias, size_t count);
  // y = (sums + offset) * scale, as int8.
  void (*requantize)(const int32_t* sums, int8_t* y, size_t count, int32_t offset, float scale, int32_t zero_point);

  // y = a b, where b is packed as [panel][depth / gemm_interleave][gemm_panel][gemm_interleave], and `depth` is a
  // multiple of kGemmDepthStep. Strides are in elements.
  void (*gemm_int16)(const int16_t* a, size_t a_stride, const int16_t* b, int32_t* y, size_t y_stride, size_t rows,
                     size_t columns, size_t depth);
  size_t gemm_panel;
  size_t gemm_interleave;
  // y[c] = the sum over taps t of x[offsets[t] + c] * weights[t * channels + c].
  void (*depthwise_int16)(const int16_t* x, const size_t* offsets, const int16_t* weights, size_t taps, int32_t* y,
                          size_t channels);

  // One step of a recurrent cell with the usual activations. `from_input` and `from_state` hold the gates in ONNX's
  // order, biases included, and may be overwritten.
  void (*lstm_step)(const float* from_input, float* from_state, float* cell, float* hidden, size_t size);
  // `resets_candidate` is linear_before_reset; otherwise the reset gate has already been applied.
  void (*gru_step)(const float* from_input, float* from_state, float* hidden, size_t size, bool resets_candidate);

  // Attention for one query, over `count` keys or values that are rows of `size` elements.
  void (*score_keys)(const float* query, const float* keys, size_t stride, size_t count, size_t size, float scale,
                     float* scores);
  // Caps the scores if `softcap` is positive, adds the mask if there is one, and replaces them by the numerators of
  // their softmax. Returns its denominator, which includes `sink`. It overwrites kScorePadding more scores.
  float (*exponentiate)(float* scores, const float* mask, size_t count, float softcap, float sink);
  // Adds the weighted values to y.
  void (*add_values)(const float* shares, const float* values, size_t stride, size_t count, size_t size, float* y);
  // Rotary positions. The angles of the second half start at `second_angle`. Not in place.
  void (*rotate_pairs)(const float* x, const float* cosines, const float* sines, size_t pairs, bool interleaved,
                       size_t second_angle, float* y);
};

inline constexpr size_t kGemmDepthStep = 4;
inline constexpr size_t kScorePadding = 32;

// The best that this processor runs.
const Loops& BestLoops();

}  // namespace edgeinfer
