#include "differential/random_network.h"

#include <algorithm>

#include "differential/blocks.h"

namespace edgeinfer {
namespace {

constexpr double kSummationNoise = 5e-5;
// Winograd's transforms cost a layer about 1e-4 of its largest value, and a network has several.
constexpr double kWinogradNoise = 5e-4;

FeatureMap RandomInput(NetworkBuilder& b, size_t runs, bool sizes_change) {
  Dice& dice = b.dice();
  const size_t rank = dice.OneIn(12) ? 1 : 2;
  FeatureMap x{"x", dice.OneIn(5) ? dice.From({1, 3, 3}) : b.RandomChannels()};
  for (int64_t longest = dice.From({8, 16, 32, 64}) * (rank == 1 ? 4 : 1); x.sizes.empty() || !b.Affords(x);
       longest = std::max<int64_t>(longest * 3 / 4, 1)) {
    x.sizes.assign(runs, Shape());
    for (Shape& sizes : x.sizes) {
      for (size_t axis = 0; axis < rank; ++axis) sizes.push_back(dice.Between(1 + longest / 6, longest));
    }
    if (!sizes_change) x.sizes.assign(runs, Shape(x.sizes[0]));
  }
  return x;
}

}  // namespace

RandomNetwork::RandomNetwork(unsigned seed) {
  Dice dice(seed);
  // Only large layers are shared between threads, or outgrow a tile; small ones are quick, and meet more edges.
  const int64_t layer_work = dice.OneIn(20) ? 8'000'000 : dice.OneIn(4) ? 1'500'000 : 300'000;
  threads = layer_work > 300'000 || dice.OneIn(10) ? static_cast<int>(dice.Between(1, 4)) : 1;
  low_memory = dice.OneIn(8);
  const bool sizes_change = dice.OneIn(3);
  const bool batch_changes = dice.OneIn(5);
  std::vector<int64_t> batches(sizes_change || batch_changes ? 2 : 1, dice.From({1, 1, 1, 1, 2, 3}));
  if (batch_changes) batches[1] = batches[0] % 3 + 1;

  NetworkBuilder b(dice, /*quantized=*/dice.OneIn(4), layer_work, batches);
  const FeatureMap input = RandomInput(b, batches.size(), sizes_change);
  for (size_t run = 0; run < batches.size(); ++run) {
    input_shapes.push_back({batches[run], input.channels});
    for (const int64_t size : input.sizes[run]) input_shapes.back().push_back(size);
  }
  std::string declared = fmt::format("{},{}", batch_changes ? "N" : std::to_string(batches[0]), input.channels);
  for (size_t axis = 0; axis < input.spatial_rank(); ++axis)
    declared += sizes_change ? fmt::format(",S{}", axis) : fmt::format(",{}", input.sizes[0][axis]);

  FeatureMap y = b.Requantize(input);
  for (int64_t blocks = dice.Between(1, 5); blocks > 0; --blocks) y = AddRandomBlock(b, y);
  // A value inside a block that is also an output must survive fusion. The one before a head is seen undiluted.
  std::string others = dice.OneIn(4) ? b.RandomValueName() : "";
  const int64_t head = dice.Between(0, 5);
  if (head <= 1 && others.empty() && !dice.OneIn(3)) others = y.name;
  if (head == 0) y = AddClassifier(b, y);
  if (head == 1) {
    y = AddInexactLayer(b, y);
    last_step = y.step;
  }
  noise = b.quantized() ? 0 : b.may_use_winograd() ? kWinogradNoise : kSummationNoise;
  text = fmt::format("input x float32[{}];\n{}return {}{}{}", declared, b.text(), y.name, others.empty() ? "" : ", ",
                     others);
}

}  // namespace edgeinfer
