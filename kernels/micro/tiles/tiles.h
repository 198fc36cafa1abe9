// The micro-kernels of convolutions and dense layers, for one element type on one instruction set. The templates in
// this folder hold their loops; kernels/arm and kernels/x86 supply the vector operations.
//
// Data is channels-last, and strides count elements. A micro-kernel may read kOverreadBytes past an input pixel, and
// writes nothing but its results.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

// What happens to a sum on its way to memory.
struct Finish {
  // For reals: y = clamp(sum + addend).
  const void* addend;  // May be null.
  size_t addend_stride;
  float min;
  float max;
  // For int8: y = round(sum * scales[channel]) + zero_point, ties to even. Without scales, a GEMM's y is the int32
  // sums.
  const float* scales;
  int32_t zero_point;
};

// y = finish(bias + a b). `b` is a series of panels of Tiles::panel columns, the last only as many vectors wide as it
// must be. Within a panel, the weights of one step in depth lie together.
struct GemmJob {
  const void* a;
  size_t a_stride;
  const void* b;
  size_t panel_depth;
  size_t first;  // The part of the depth to use. Int8 takes all of it.
  size_t depth;
  const void* bias;  // Padded to whole vectors, and int32 for int8. Null continues the sums that y holds.
  void* y;
  size_t y_stride;
  size_t rows;
  size_t columns;
  Finish finish;
  // For reals without an addend: `more` further products of this shape, whose matrices lie these distances apart.
  struct {
    size_t more;
    size_t a;
    size_t b;
    size_t y;
  } series;
};

inline constexpr size_t kMostWindowRows = 7;

// Part of one output row of a window that slides along the input.
struct WindowRow {
  const void* rows[kMostWindowRows];  // Those under the window that are not padding.
  size_t row_count;
  size_t x_stride;
  ptrdiff_t input_width;
  ptrdiff_t first_column;  // Under the first tap of the first output.
  size_t taps;             // Across.
  size_t stride;
  void* y;
  size_t y_stride;
  size_t outputs;
  size_t channels;
};

// The middle tap of every output must lie on the input. Weights are [channel vector][row][tap][lane], and int16 for
// int8.
struct DepthwiseJob {
  WindowRow window;
  const void* weights;  // From the first row that is not padding.
  size_t vector_stride;
  const void* bias;
  int32_t input_zero_point;
  Finish finish;
};

using DepthwiseFunction = void (*)(const DepthwiseJob&);

inline constexpr size_t kMostWinogradSide = 6;

// Transforms one tile of pixels, to or from a row of the matrix of each of its points.
struct WinogradInput {
  const void* pixels[kMostWinogradSide][kMostWinogradSide];
  const void* middle[4];  // Every output's window holds one of these pixels. None is padding, unless all are.
  size_t channels;
  void* points;  // Written in whole vectors.
  size_t point_stride;
};

// Up to a panel of channels.
struct WinogradOutput {
  const void* points;
  size_t point_stride;
  size_t first_channel;  // In the rows of the tile. The points and the bias start at it.
  size_t channels;
  const void* bias;
  size_t y_stride;
  Finish finish;  // Its addend only says whether there is one.
};

struct WinogradTile {
  void* rows[kMostWinogradSide - 2];  // Null for one that is not wanted.
  const void* addend_rows[kMostWinogradSide - 2];
  size_t columns;
};

// From taps[channel][tap][width] to the first or second half of the points, each a panel [channel][width].
struct WinogradWeights {
  const void* taps;
  size_t channels;
  size_t width;
  size_t half;
  void* points;
  size_t point_stride;
};

struct WinogradTransforms {
  // False if the tile holds a NaN, an infinity or an outlier, which the transforms would spoil or spread.
  bool (*input)(const WinogradInput&);
  void (*weights)(const WinogradWeights&);
  void (*output)(const WinogradOutput&, const WinogradTile&);
  // For such a tile, in place of `output`: sums each window by itself. It reads neither job's points.
  void (*direct)(const WinogradInput&, const void* taps, const WinogradOutput&, const WinogradTile&);
};

enum class Combination { kAdd, kMul, kPRelu };

// y = clamp(x combined with finish.addend), whose stride may be 0.
struct CombineJob {
  Combination kind;
  const void* x;
  size_t x_stride;
  void* y;
  size_t y_stride;
  size_t pixels;
  size_t channels;
  Finish finish;
};

struct Tiles {
  size_t element_size;

  void (*gemm)(const GemmJob&);
  size_t lanes;  // The columns that one vector of sums holds.
  size_t panel;
  size_t rows;  // Of a tile as wide as a panel.
  // For int8, a step in depth is 16, and holds four rounds of one vector of 16 weights per 4 columns. This gives
  // 16 * column + depth for a byte of a round.
  size_t (*weight_position)(size_t round, size_t byte);
  // For int8 weights that include -128, on which `gemm` may overflow.
  void (*gemm_with_lowest_weight)(const GemmJob&);
  // For int8: what both add to each element of `a`. The bias must take it away again.
  int32_t gemm_input_offset;

  // Null for a form that it lacks.
  DepthwiseFunction (*depthwise)(size_t taps, size_t stride);
  size_t depthwise_lanes;
  // Every window must reach the input. NaN wins.
  void (*max_pool)(const WindowRow&);

  // The rest is for reals only.
  WinogradTransforms winograd_2x2;
  WinogradTransforms winograd_4x4;
  void (*combine)(const CombineJob&);
  // Null for float32.
  void (*from_float)(const float* x, void* y, size_t count);
  void (*to_float)(const void* x, float* y, size_t count);
};

inline constexpr size_t kInt8DepthStep = 16;

}  // namespace edgeinfer
