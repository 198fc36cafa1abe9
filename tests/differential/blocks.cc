#include "differential/blocks.h"

#include <algorithm>
#include <bit>

namespace edgeinfer {
namespace {

using Map = FeatureMap;

// Each is one lookup in 8 bits. {0} is the input.
constexpr std::initializer_list<const char*> kCurves = {"HardSwish({0})", "Sigmoid({0})", "Tanh({0})",
                                                        "LeakyRelu<alpha=0.125>({0})", "HardSigmoid<alpha=0.25>({0})"};
constexpr std::initializer_list<const char*> kClamps = {"Relu({0})", "Relu({0})", "Clip({0}, 0, 6)",
                                                        "Clip({0}, -0.5, 1.25)", "Clip({0}, _, 0.75)"};
// As exporters spell them.
constexpr std::initializer_list<const char*> kComposites = {"Mul({0}, Sigmoid({0}))",
                                                            "Mul(Sigmoid({0}), {0})",
                                                            "Mul({0}, HardSigmoid<alpha=0.16666667>({0}))",
                                                            "Div(Mul({0}, Clip(Add({0}, 3), 0, 6)), 6)",
                                                            "Mul(Mul({0}, Add(Erf(Div({0}, 1.4142135)), 1)), 0.5)",
                                                            "Mul(Mul({0}, Add(Erf(Div({0}, 1.4142135)), 1)), 0.5)",
                                                            "PRelu({0}, float32[1])",
                                                            "Elu({0})"};

Map Apply(NetworkBuilder& b, const Map& x, std::initializer_list<const char*> choices) {
  return b.Add(x, fmt::runtime(b.dice().From(choices)), x.name);
}

Map Activate(NetworkBuilder& b, const Map& x) {
  const int64_t kind = b.dice().Between(0, 9);
  if (kind < 2) return b.Requantize(x);
  if (kind < 6) return b.Requantize(Apply(b, x, kClamps));
  if (kind == 6 || b.quantized()) return b.Requantize(Apply(b, b.Requantize(x), kCurves));
  return kind == 7 ? b.Add(x, "PRelu({}, {})", x.name, NetworkBuilder::PerChannel(x)) : Apply(b, x, kComposites);
}

Map Normalize(NetworkBuilder& b, const Map& x) {
  if (b.quantized() || !b.dice().OneIn(6)) return x;
  return b.Add(
      x, "BatchNormalization({0}, float32[{1}]{{1.2,-0.9,0.7}}, float32[{1}], float32[{1}], float32[{1}]{{0.8,1.3}})",
      x.name, x.channels);
}

Map ConvUnit(NetworkBuilder& b, const Map& x, const ConvChoice& choice) {
  return Activate(b, Normalize(b, b.Conv(x, choice)));
}

ConvChoice Pointwise(const Map& x, int64_t channels = 0) {
  return {Window().WithKernel(Shape(x.spatial_rank(), 1)), channels};
}

int64_t RandomDivisor(Dice& dice, int64_t number) {
  int64_t divisor = dice.Between(2, 8);
  while (number % divisor != 0) --divisor;
  return divisor;
}

Map Combine(NetworkBuilder& b, const char* type, const Map& larger, const Map& other) {
  const bool swapped = b.dice().OneIn(2);
  return b.Add(larger, "{}({}, {})", type, (swapped ? other : larger).name, (swapped ? larger : other).name);
}

Map Concat(NetworkBuilder& b, const std::vector<Map>& parts) {
  Map y = parts[0];
  std::string names = y.name;
  for (size_t i = 1; i < parts.size(); ++i) {
    y.channels += parts[i].channels;
    names += ", " + parts[i].name;
  }
  return b.Requantize(b.Add(y, "Concat<axis=1>({})", names));
}

Map AnyConv(NetworkBuilder& b, const Map& x) {
  const Window window = b.RandomWindow(x, b.dice().From({1, 2, 3, 3, 3, 5, 7}), /*may_dilate=*/true);
  return ConvUnit(b, x, {window, 0, b.dice().OneIn(4) ? RandomDivisor(b.dice(), x.channels) : 1});
}

Map PointwiseConv(NetworkBuilder& b, const Map& x) { return ConvUnit(b, x, Pointwise(x)); }

Map ThreeByThree(NetworkBuilder& b, const Map& x) { return ConvUnit(b, x, {b.SameSizeWindow(x, 3)}); }

int64_t DepthwiseSize(NetworkBuilder& b) { return b.dice().From({3, 3, 3, 3, 5, 5, 7}); }

Map Depthwise(NetworkBuilder& b, const Map& x) {
  const Window window = b.RandomWindow(x, DepthwiseSize(b), /*may_dilate=*/true);
  const int64_t multiplier = x.channels < 30 && b.dice().OneIn(6) ? b.dice().Between(2, 3) : 1;
  return ConvUnit(b, x, {window, multiplier * x.channels, x.channels});
}

Map Separable(NetworkBuilder& b, const Map& x) { return PointwiseConv(b, Depthwise(b, x)); }

// Dividing by any other number may land on a tie, which a reciprocal then misses by a bit.
bool DividesWithoutDoubt(int64_t count) { return count % 2 == 1 || std::has_single_bit(static_cast<uint64_t>(count)); }

bool AveragesExactly(const Map& x) {
  return std::all_of(x.sizes.begin(), x.sizes.end(),
                     [](const Shape& sizes) { return DividesWithoutDoubt(ElementCount(sizes)); });
}

Map SqueezeExcite(NetworkBuilder& b, const Map& x) {
  if (b.quantized() && !AveragesExactly(x)) return x;
  const Map mean = b.Requantize(b.GlobalAverage(x), x.step);
  const Map squeezed = ConvUnit(b, mean, Pointwise(x, 1 + x.channels / 4));
  const Map logits = b.Requantize(b.Conv(squeezed, Pointwise(x, x.channels)));
  const Map gate = b.Requantize(Apply(b, logits, {"Sigmoid({0})", "HardSigmoid({0})"}), 0x1p-7);
  return b.Requantize(Combine(b, "Mul", x, gate));
}

Map AddShortcut(NetworkBuilder& b, const Map& x, const Map& branch) {
  return Activate(b, Combine(b, b.dice().OneIn(12) ? "Sub" : "Add", b.Requantize(Normalize(b, branch)), x));
}

Map InvertedResidual(NetworkBuilder& b, const Map& x) {
  Map y = PointwiseConv(b, x);
  const bool keeps_size = !b.dice().OneIn(3);
  y = keeps_size ? ConvUnit(b, y, {b.SameSizeWindow(y, DepthwiseSize(b)), y.channels, y.channels}) : Depthwise(b, y);
  if (b.dice().OneIn(3)) y = SqueezeExcite(b, y);
  return keeps_size ? AddShortcut(b, x, b.Conv(y, Pointwise(y, x.channels))) : PointwiseConv(b, y);
}

Map Residual(NetworkBuilder& b, const Map& x) {
  const Map y = ThreeByThree(b, x);
  const Map branch = b.Conv(y, {b.SameSizeWindow(y, b.dice().From({1, 3, 3})), x.channels});
  return AddShortcut(b, x, branch);
}

// Both operands of the sum come straight from convolutions.
Map ProjectedResidual(NetworkBuilder& b, const Map& x) {
  const Map branch = b.Conv(x, {b.SameSizeWindow(x, 3)});
  return AddShortcut(b, b.Requantize(b.Conv(x, Pointwise(x, branch.channels))), branch);
}

Map MaxPool(NetworkBuilder& b, const Map& x) {
  Window window = b.RandomWindow(x, b.dice().From({2, 2, 3, 3, 5}), /*may_dilate=*/false);
  window.ceil_mode = window.auto_pad == AutoPad::kExplicit && b.dice().OneIn(4);
  return b.Requantize(b.Pool(x, "MaxPool", window), b.dice().OneIn(4) ? 0 : x.step);
}

Map ConvThenMaxPool(NetworkBuilder& b, const Map& x) { return MaxPool(b, ThreeByThree(b, x)); }

Map AnyAverage(NetworkBuilder& b, const Map& x) {
  Window window = b.RandomWindow(x, b.dice().From({2, 3, 3, 5}), /*may_dilate=*/false);
  window.ceil_mode = window.auto_pad == AutoPad::kExplicit && b.dice().OneIn(4);
  return b.Requantize(b.Pool(x, "AveragePool", window, /*count_padding=*/b.dice().OneIn(2)));
}

Map AveragePool(NetworkBuilder& b, const Map& x) {
  if (!b.quantized()) return AnyAverage(b, x);
  const Window window = b.RandomWindow(x, b.dice().From({2, 3}), /*may_dilate=*/false);
  if (!DividesWithoutDoubt(ElementCount(window.kernel))) return x;
  return b.Requantize(b.Pool(x, "AveragePool", window, /*count_padding=*/true), x.step);
}

Map Inception(NetworkBuilder& b, const Map& x) {
  std::vector<Map> parts;
  for (int64_t left = b.dice().Between(2, 3); left > 0; --left) {
    const int64_t kind = b.dice().Between(0, 5);
    if (kind == 0) {
      parts.push_back(x);
    } else if (kind == 1) {
      Window window = b.SameSizeWindow(x, 3);
      if (window.dilations[0] > 1) window = Pointwise(x).window;
      parts.push_back(b.Requantize(b.Pool(x, "MaxPool", window), x.step));
    } else {
      parts.push_back(kind <= 3 ? PointwiseConv(b, x) : ThreeByThree(b, x));
    }
  }
  return Concat(b, parts);
}

Map SliceChannels(NetworkBuilder& b, const Map& x, int64_t first, int64_t end) {
  Map y = b.Add(x, "Slice({}, [{}], [{}], [1])", x.name, first, end);
  y.channels = end - first;
  return b.Requantize(y, x.step);
}

Map AnySlice(NetworkBuilder& b, const Map& x) {
  const int64_t first = b.dice().Between(0, x.channels / 2);
  return SliceChannels(b, x, first, b.dice().Between(first + 1, x.channels));
}

Map Shuffle(NetworkBuilder& b, const Map& x) {
  const int64_t groups = x.channels % 2 == 0 && !b.dice().OneIn(3) ? 2 : RandomDivisor(b.dice(), x.channels);
  const bool is_static = std::equal(x.sizes.begin() + 1, x.sizes.end(), x.sizes.begin());
  const std::string listed = FormatInts(x.sizes[0]);
  const std::string sizes = listed.substr(1, listed.size() - 2);
  const std::string split =
      is_static ? fmt::format("[-1,{},{},{}]", groups, x.channels / groups, sizes)
                : fmt::format("Concat<axis=0>([0,{},{}], Shape<start=2>({}))", groups, x.channels / groups, x.name);
  const std::string joined =
      is_static ? fmt::format("[-1,{},{}]", x.channels, sizes) : fmt::format("Shape({})", x.name);
  return b.Requantize(b.Add(x, "Reshape(Transpose<perm={}>(Reshape({}, {})), {})",
                            x.spatial_rank() == 1 ? "[0,2,1,3]" : "[0,2,1,3,4]", x.name, split, joined),
                      x.step);
}

// ShuffleNet's unit, and the split-transform-merge of recent detectors.
Map SplitAndMerge(NetworkBuilder& b, const Map& x) {
  if (x.channels < 2) return PointwiseConv(b, x);
  const int64_t cut = b.dice().OneIn(3) ? b.dice().Between(1, x.channels - 1) : x.channels / 2;
  std::vector<Map> parts = b.dice().OneIn(3)
                               ? std::vector{SliceChannels(b, x, 0, cut), SliceChannels(b, x, cut, x.channels)}
                               : b.Split(x, cut);
  if (b.dice().OneIn(3)) {
    parts.push_back(Residual(b, b.Requantize(parts[1], x.step)));
    return PointwiseConv(b, Concat(b, parts));
  }
  Map y = PointwiseConv(b, parts[1]);
  y = ConvUnit(b, y, {b.SameSizeWindow(y, 3), y.channels, y.channels});
  parts[1] = ConvUnit(b, y, Pointwise(y, parts[1].channels));
  return Shuffle(b, Concat(b, parts));
}

Map Broadcast(NetworkBuilder& b, const Map& x) {
  const char* type = b.dice().From({"Add", "Sub", "Mul", "Max"});
  const std::string constant = b.dice().OneIn(4) ? "float32[]" : NetworkBuilder::PerChannel(x);
  const Map operand =
      b.dice().OneIn(3) ? b.Add(x, "ReduceMax<axes=[1]>({})", x.name) : b.Add(x, "Identity({})", constant);
  // A product of two computed values could grow without bound.
  return Activate(b, Combine(b, type, x, b.Requantize(b.Add(x, "Clip({}, -1, 1)", operand.name))));
}

Map PadThenConv(NetworkBuilder& b, const Map& x) {
  Map padded = x;
  IntList pads(2 * x.spatial_rank() + 4, 0);
  for (size_t axis = 0; axis < x.spatial_rank(); ++axis) {
    for (const size_t side : {axis + 2, axis + x.spatial_rank() + 4}) {
      pads[side] = b.dice().Between(0, 2);
      for (Shape& sizes : padded.sizes) sizes[axis] += pads[side];
    }
  }
  padded = b.Add(padded, "Pad<mode='{}'>({}, {})", b.dice().From({"constant", "constant", "edge"}), x.name, pads);
  return AnyConv(b, b.Requantize(padded, x.step));
}

Map Upsample(NetworkBuilder& b, const Map& x) {
  Map y = x;
  for (Shape& sizes : y.sizes) {
    for (int64_t& size : sizes) size *= 2;
  }
  if (!b.Affords(y)) return MaxPool(b, x);
  if (b.dice().OneIn(2)) {
    const char* mode = b.quantized() ? "nearest" : b.dice().From({"nearest", "linear"});
    const char* scales = x.spatial_rank() == 1 ? "float32[3]{1,1,2}" : "float32[4]{1,1,2,2}";
    return b.Requantize(b.Add(y, "Resize<mode='{}'>({}, _, {})", mode, x.name, scales), x.step);
  }
  Window window = Window().WithKernel(Shape(x.spatial_rank(), b.dice().Between(2, 4)));
  window.strides = Shape(window.rank(), 2);
  window.pads = IntList(2 * window.rank(), window.kernel[0] > 2 ? 1 : 0);
  window.output_padding = Shape(window.rank(), window.kernel[0] % 2);
  return ConvUnit(b, x, {window, 0, 1, /*transposed=*/true});
}

Map SwapSpatialAxes(NetworkBuilder& b, const Map& x) {
  if (x.spatial_rank() != 2) return x;
  Map y = b.Add(x, "Transpose<perm=[0,1,3,2]>({})", x.name);
  for (Shape& sizes : y.sizes) std::swap(sizes[0], sizes[1]);
  return b.Requantize(y, x.step);
}

// ConvNeXt's dense layers, between two changes of layout.
Map ChannelsLastDense(NetworkBuilder& b, const Map& x) {
  if (b.quantized()) return Shuffle(b, x);
  const bool is_line = x.spatial_rank() == 1;
  const int64_t hidden = b.dice().Between(1, 24);
  Map y = b.Add(x, "Transpose<perm={}>({})", is_line ? "[0,2,1]" : "[0,2,3,1]", x.name);
  y = b.Add(y, "Add(MatMul({0}, float32[{1},{2}]*0.2), float32[{2}])", y.name, x.channels, hidden);
  y = b.Add(y, "MatMul({}, float32[{},{}]*0.3)", Apply(b, y, kComposites).name, hidden, x.channels);
  return Combine(b, "Add", x, b.Add(y, "Transpose<perm={}>({})", is_line ? "[0,2,1]" : "[0,3,1,2]", y.name));
}

using Block = Map (*)(NetworkBuilder&, const Map&);

}  // namespace

FeatureMap AddRandomBlock(NetworkBuilder& b, const FeatureMap& x) {
  if (!b.Affords(x) || x.channels > 128) return PointwiseConv(b, x);
  const Block block = b.dice().OneIn(3)
                          ? b.dice().From<Block>({SqueezeExcite, MaxPool, AveragePool, AnySlice, Shuffle, Broadcast,
                                                  PadThenConv, Upsample, SwapSpatialAxes, ChannelsLastDense})
                          : b.dice().From<Block>({AnyConv, AnyConv, PointwiseConv, ThreeByThree, ThreeByThree,
                                                  Depthwise, Separable, InvertedResidual, InvertedResidual, Residual,
                                                  ProjectedResidual, ConvThenMaxPool, Inception, SplitAndMerge});
  return block(b, x);
}

FeatureMap AddClassifier(NetworkBuilder& b, const FeatureMap& x) {
  const bool is_static = std::equal(x.sizes.begin() + 1, x.sizes.end(), x.sizes.begin());
  Map y = x;
  if (!is_static || b.dice().OneIn(2)) {
    if (b.quantized() && !AveragesExactly(x)) return x;
    y = b.Requantize(b.GlobalAverage(x), x.step);
  }
  y.channels *= ElementCount(y.sizes[0]);
  for (Shape& sizes : y.sizes) sizes = {};
  y = b.Requantize(b.Add(y, "Flatten({})", y.name), x.step);
  if (b.dice().OneIn(2)) y = Activate(b, b.Dense(y));
  return b.Requantize(b.Dense(y));
}

FeatureMap AddInexactLayer(NetworkBuilder& b, const FeatureMap& x) {
  b.UseInexactScales();
  const int64_t kind = b.dice().Between(0, 3);
  if (kind == 0) return AnyAverage(b, x);
  if (kind == 1) return b.Requantize(b.GlobalAverage(x));
  const Window window = b.RandomWindow(x, b.dice().From({1, 3}), /*may_dilate=*/true);
  return b.Requantize(b.Conv(x, kind == 2 ? ConvChoice{window} : ConvChoice{window, x.channels, x.channels}));
}

}  // namespace edgeinfer
