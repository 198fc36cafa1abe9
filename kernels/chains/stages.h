// The stages there are. Each works on the element type of the Tiles that it is given.
#pragma once

#include "kernels/chains/stage.h"
#include "kernels/layer.h"
#include "kernels/micro/tiles/tiles.h"
#include "kernels/nodes/elementwise.h"

namespace edgeinfer {

// What follows a layer's own clamp while its results are still in the cache.
struct EpilogueSteps {
  // The second input is added before the clamp. Not for depthwise or int8 layers.
  bool adds_second = false;
  std::optional<Activation> activation;
};

// Each gives the reason why no stage takes it, or nothing if one does.
std::optional<Refusal> CheckConvStage(const Tiles& tiles, const ConvLayer& layer);
std::optional<Refusal> CheckDenseStage(const DenseLayer& layer);
std::optional<Refusal> CheckMaxPoolStage(const Window& window);

bool IsPointwise(const Window& window);
bool IsDepthwise(const ConvLayer& layer);

// Chooses among the three below. `output`, if known, decides whether Winograd pays.
StagePtr MakeConvStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue,
                       const std::optional<Extent>& output, bool may_use_winograd);
StagePtr MakeGemmConvStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue);
StagePtr MakeDepthwiseStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue);
struct WinogradMethod {
  size_t side;           // Of a tile of outputs: 2 or 4.
  bool streams_weights;  // They are transformed as they are used, and not at load.
};
// For a 3x3 window without stride, dilation or groups.
StagePtr MakeWinogradStage(const Tiles& tiles, const ConvLayer& layer, const EpilogueSteps& epilogue,
                           WinogradMethod method);

StagePtr MakeDenseStage(const Tiles& tiles, const DenseLayer& layer, const EpilogueSteps& epilogue);

StagePtr MakeMaxPoolStage(const Tiles& tiles, const Window& window, size_t channels);

StagePtr MakeActivationStage(const Tiles& tiles, const Activation& activation, size_t channels);
// With the second input, which may be a gate, or with `constant` if that is defined: one value, or one per channel.
StagePtr MakeCombineStage(const Tiles& tiles, Combination kind, Clamp clamp, size_t channels, bool second_is_gate,
                          const Tensor& constant);
// The lists hold the entries of the two inputs and of the result.
StagePtr MakeInt8SumStage(std::span<const float> scales, std::span<const int64_t> zero_points, size_t channels);

StagePtr MakeCopyStage(size_t element_size, size_t channels);
// Deals the channels out as `groups` piles are: the first of each, then the second of each, and so on.
StagePtr MakeShuffleStage(size_t element_size, size_t channels, size_t groups);
StagePtr MakeFromPlanesStage(size_t element_size, size_t channels);
// Between float32 and the type of `tiles`.
StagePtr MakeConversionStage(const Tiles& tiles, bool to_float, size_t channels);

}  // namespace edgeinfer
