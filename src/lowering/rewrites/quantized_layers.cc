// Puts quantized convolutions and matrix products on integer kernels. QLinearConv and QLinearMatMul are first spelled
// out in QDQ form, so that one set of rules serves both forms. Each layer takes the first path that it can:
//   1. int8 in and out, in one kernel, for symmetric constant weights and a result that is quantized again.
//   2. Exact int32 sums, which are then scaled in float32.
//   3. Float32, with the weights widened at load.
#include <algorithm>
#include <cmath>

#include "kernels/refusal.h"
#include "lowering/rewrites/notes.h"
#include "lowering/rewrites/quantized_patterns.h"
#include "lowering/rewrites/rewrites.h"
#include "ops/math/matmul.h"
#include "ops/quantized/quantization.h"

namespace edgeinfer {
namespace {

Outcome SpellOut(Rewrite& r) {
  const Node& node = r.root();
  const bool is_conv = node.Is("QLinearConv");
  for (const size_t i : {1, 2, 4, 5, 6, 7}) {
    const Tensor* parameter = node.constant_input(i);
    const bool per_channel = i == 4 || i == 5;
    if (parameter == nullptr || parameter->dtype() == DType::kFloat16 || parameter->dtype() == DType::kBfloat16 ||
        (parameter->count() != 1 && !per_channel))
      return DeclineWithNote(r.root(), "", "its scales or zero points are computed, per row, or not float32");
  }
  const Tensor& scales = *node.constant_input(4);
  const Tensor& zero_points = *node.constant_input(5);
  const int64_t count = std::max(scales.count(), zero_points.count());
  const auto listed = [&](const Tensor& values, double factor) {
    Tensor list(values.dtype(), {count});
    for (int64_t i = 0; i < count; ++i) list.SetReal(i, factor * values.Real(values.count() == 1 ? 0 : i));
    return &r.AddConstant(list);
  };
  const auto dequantize = [&](const std::vector<Value*>& inputs, int64_t axis) {
    return &r.Add("DequantizeLinear", inputs, {{"axis", axis}});
  };
  std::vector<Value*> inputs = {
      dequantize({node.input(0), node.input(1), node.input(2)}, 0),
      dequantize({node.input(3), listed(scales, 1), listed(zero_points, 1)}, is_conv ? 0 : -1)};
  if (node.input(8) != nullptr)
    inputs.push_back(dequantize({node.input(8), listed(scales, node.constant_input(1)->Real(0))}, 0));
  return Replace(r.Add("QuantizeLinear",
                       {&r.Add(is_conv ? "Conv" : "MatMul", inputs, node.attributes), node.input(6), node.input(7)}));
}

// A Conv, Gemm or MatMul of two dequantized 8-bit tensors, with one scale for the first, and one for the second or
// for each of its output channels.
struct QuantizedLayer {
  const Node& node;
  const Node& input;
  const Node& weights;
  Scaling input_scaling;
  bool transposed;
  std::vector<float> scales;
  Tensor zero_points;

  static OrRefusal<QuantizedLayer> Find(Rewrite& r, const Node& node) {
    const Node& weights = *node.input(1)->producer();
    const std::optional<Scaling> input_scaling = ScalingOf(*node.input(0)->producer());
    const TensorType& type = weights.input(0)->type;
    const Tensor* scales = weights.constant_input(1);
    const Gemm* gemm = node.Is("Gemm") ? &r.op<Gemm>(node) : nullptr;
    if (!input_scaling) return Refusal{"its input does not have 8 bits and one constant scale"};
    if (!kBytes.contains(type.dtype) || type.rank().value_or(0) < 2)
      return Refusal{"its weights are not an 8-bit matrix"};
    if (scales == nullptr || scales->dtype() != DType::kFloat32)
      return Refusal{"the scales of its weights are not float32 constants"};
    if (weights.input(2) != nullptr && weights.constant_input(2) == nullptr)
      return Refusal{"the zero points of its weights are computed"};
    if (gemm != nullptr && (gemm->alpha != 1 || gemm->beta != 1 || gemm->transpose_a))
      return Refusal{"it has an alpha, a beta or a transposed input"};
    const bool transposed = gemm != nullptr && gemm->transpose_b;
    const auto& op = r.op<DequantizeLinear>(weights);
    const size_t rank = type.shape->size();
    if (scales->count() != 1 &&
        (op.block_size != 0 || NormalizeAxis(op.axis, rank) != (node.Is("Conv") || transposed ? 0 : rank - 1)))
      return Refusal{"the scales of its weights are not per output channel"};
    return QuantizedLayer{node,
                          *node.input(0)->producer(),
                          weights,
                          *input_scaling,
                          transposed,
                          {scales->data<float>(), scales->data<float>() + scales->count()},
                          weights.input(2) != nullptr ? *weights.constant_input(2) : Tensor::Zeros(type.dtype, {})};
  }

  bool is_symmetric() const {
    for (int64_t i = 0; i < zero_points.count(); ++i) {
      if (zero_points.Integer(i) != (zero_points.dtype() == DType::kUint8 ? 128 : 0)) return false;
    }
    return true;
  }

  // With the inner axis of a matrix first.
  Value* AddWeights(Rewrite& r) const {
    return transposed ? &r.Add("Transpose", {weights.input(0)}, {{"perm", std::vector<int64_t>{1, 0}}})
                      : weights.input(0);
  }

  // How far from zero any input can take the sum of an output channel, or of any channel if none is named. It reads
  // the weights only if their number alone does not prove the result to be below `enough`.
  double LargestSum(std::optional<int64_t> channel, double enough) const {
    const int64_t zero = input_scaling.signed_zero_point();
    const auto largest_input = static_cast<double>(std::max(INT8_MAX - zero, zero - INT8_MIN));
    const Dims& shape = *weights.input(0)->type.shape;
    const bool by_output = node.Is("Conv") || transposed;
    const Dim depth = by_output ? Product(Dims(shape.begin() + 1, shape.end())) : shape[shape.size() - 2];
    const double bound = depth.is_number() ? static_cast<double>(depth.number()) * UINT8_MAX * largest_input : HUGE_VAL;
    const Tensor* values = weights.constant_input(0);
    if (bound <= enough || values == nullptr || (!by_output && values->rank() > 2)) return bound;
    int64_t magnitude = 0;
    for (int64_t c = channel.value_or(0); c < (channel ? *channel + 1 : values->dim(by_output ? 0 : 1)); ++c)
      magnitude = std::max(magnitude, WeightMagnitude(*values, c, by_output));
    return largest_input * static_cast<double>(magnitude);
  }

  // The sum of one output channel's distances from their zero point.
  int64_t WeightMagnitude(const Tensor& values, int64_t channel, bool by_output) const {
    const auto depth = static_cast<size_t>(by_output ? values.count() / values.dim(0) : values.dim(0));
    const size_t step = by_output ? 1 : ToSize(values.dim(1));
    const uint8_t* bytes = values.data<uint8_t>() + ToSize(channel) * (by_output ? depth : 1);
    const int flip = values.dtype() == DType::kInt8 ? 128 : 0;
    const int zero = static_cast<int>(zero_points.Integer(channel % zero_points.count())) + flip;
    int64_t sum = 0;
    for (size_t k = 0; k < depth; ++k) sum += std::abs((bytes[k * step] ^ flip) - zero);
    return sum;
  }

  std::vector<Attribute> attributes() const { return node.Is("Conv") ? node.attributes : std::vector<Attribute>(); }
  // The size of one step of the integer sums.
  float SumScale(size_t channel) const { return input_scaling.scale * scales[channel % scales.size()]; }
};

// As whole float64 numbers, in units of the integer sums. Undefined if it is not one constant per channel.
Tensor BiasInSteps(const QuantizedLayer& layer, int64_t channels) {
  Tensor result = Tensor::Zeros(DType::kFloat64, {channels});
  const Value* bias = layer.node.input(2);
  if (bias == nullptr) return result;
  const Node* producer = bias->producer();
  const bool dequantized = producer != nullptr && producer->inferred && producer->Is("DequantizeLinear");
  const Tensor* values = dequantized ? producer->constant_input(0) : bias->constant();
  const Tensor* scales = dequantized ? producer->constant_input(1) : nullptr;
  const Tensor* zero_points = dequantized ? producer->constant_input(2) : nullptr;
  if (values == nullptr || values->rank() == 0 || values->count() != channels || values->shape().back() != channels)
    return {};
  if (dequantized && (scales == nullptr || (scales->count() != 1 && scales->count() != channels) ||
                      (producer->input(2) != nullptr && zero_points == nullptr)))
    return {};
  const auto entry = [](const Tensor* list, int64_t c, double fallback) {
    return list != nullptr ? list->Real(c % list->count()) : fallback;
  };
  for (int64_t c = 0; c < channels; ++c) {
    const double steps = std::nearbyint((values->Real(c) - entry(zero_points, c, 0)) * entry(scales, c, 1) /
                                        layer.SumScale(static_cast<size_t>(c)));
    result.SetReal(c, steps);
  }
  return result;
}

struct Int8Parameters {
  Tensor bias;
  std::vector<float> weight_scales;
};

// Kernels add the bias and the products in int32. A pruned channel has a tiny scale, which puts its bias at the edge of
// that range, where the products would wrap it around. Such a channel gets a smaller bias and a scale that is larger to
// match. That also magnifies its products, so it is done only where they are too small to show in the output.
std::optional<Int8Parameters> FitToInt32(const QuantizedLayer& layer, const Tensor& bias, const Scaling& output) {
  constexpr double kNegligibleSteps = 0x1p-10;  // Of the output.
  Int8Parameters fitted{Tensor(DType::kInt32, bias.shape())};
  for (int64_t c = 0; c < bias.count(); ++c) {
    const auto channel = static_cast<size_t>(c);
    const double size = std::abs(bias.Real(c));
    const double products = layer.LargestSum(c, INT32_MAX - size);
    const double room = INT32_MAX - products;
    if (room <= 0 || !std::isfinite(size)) return std::nullopt;
    const double growth = std::max(size / room, 1.0);
    if ((growth - 1) * (products + 1) * layer.SumScale(channel) > kNegligibleSteps * output.scale) return std::nullopt;
    fitted.bias.SetReal(c, bias.Real(c) / growth);
    fitted.weight_scales.push_back(static_cast<float>(layer.scales[channel % layer.scales.size()] * growth));
  }
  return fitted;
}

// XNNPACK's conditions. Outside them the layer goes to the int16 kernels instead.
bool HasUsableScales(const QuantizedLayer& layer, const Scaling& output) {
  return std::all_of(layer.scales.begin(), layer.scales.end(), [&](float scale) {
    return scale > 0 && std::isnormal(scale) && layer.input_scaling.scale * scale / output.scale < 256;
  });
}

// int8 in and out, in one kernel. Quantizing keeps order, so a Relu or Clip before it can follow it instead.
Outcome FuseInt8Layer(Rewrite& r) {
  const Node& node = r.node("layer");
  const auto decline = [&](std::string_view reason) { return DeclineWithNote(r.node("layer"), "int8", reason); };
  const OrRefusal<QuantizedLayer> layer = QuantizedLayer::Find(r, node);
  if (!layer) return decline(layer.refusal().reason);
  const std::optional<Scaling> output = ScalingOf(r.root());
  if (!output) return decline("its output does not have 8 bits and one constant scale");
  const std::optional<Clamp> clamp = r.has("clamped") ? ClampOf(r.node("clamped")) : Clamp();
  if (!clamp) return decline("the bounds of its Clip are not constant");
  if (node.output()->uses().size() > 1 || r.root().input(0)->uses().size() > 1)
    return decline("its result is also read as float");
  const Tensor* weights = layer->weights.constant_input(0);
  const bool is_conv = node.Is("Conv");
  if (weights == nullptr || (!is_conv && weights->rank() != 2))
    return decline("its weights are computed, or a batch of matrices");
  if (!layer->is_symmetric()) return decline("its weights are not symmetric");
  if (!HasUsableScales(*layer, *output)) return decline("its scales are out of range");
  const Tensor bias = BiasInSteps(*layer, weights->dim(is_conv || layer->transposed ? 0 : 1));
  if (!bias.defined()) return decline("its bias is not one constant per channel");
  const std::optional<Int8Parameters> fitted = FitToInt32(*layer, bias, *output);
  if (!fitted) return decline("its bias and its sums together could overflow int32");

  Value* signed_weights = layer->AddWeights(r);
  if (weights->dtype() == DType::kUint8) signed_weights = &r.Add("edgeinfer.FlipSign", {signed_weights});
  const auto zero_point = [&](const Scaling& scaling) {
    return &r.AddScalar(DType::kInt8, static_cast<double>(scaling.signed_zero_point()));
  };
  Value* result =
      &r.Add(is_conv ? "edgeinfer.Int8Conv" : "edgeinfer.Int8Dense",
             {&SignedInput(r, layer->input), &r.AddScalar(DType::kFloat32, layer->input_scaling.scale),
              zero_point(layer->input_scaling), signed_weights,
              &r.AddConstant(Tensor::FromFloats(fitted->weight_scales)), &r.AddScalar(DType::kInt8, 0),
              &r.AddScalar(DType::kFloat32, output->scale), zero_point(*output), &r.AddConstant(fitted->bias)},
             layer->attributes());
  result->producer()->name = node.name;
  const int64_t low = Quantize(clamp->min / output->scale, output->signed_zero_point(), DType::kInt8);
  const int64_t high = Quantize(clamp->max / output->scale, output->signed_zero_point(), DType::kInt8);
  if (low > INT8_MIN || high < INT8_MAX) {
    Tensor table(DType::kInt8, {256});
    for (int64_t i = 0; i < 256; ++i) table.SetInteger(i, std::min(std::max(i - 128, low), high));
    result = &r.Add("edgeinfer.Int8Lookup", {result}, {{"table", table}});
  }
  return ReplaceBySigned(r, *result);
}

// Exact integer sums, then scale and bias in float32: for asymmetric or computed weights, and for float outputs.
Outcome UseIntegerSums(Rewrite& r) {
  const Node& node = r.root();
  const OrRefusal<QuantizedLayer> layer = QuantizedLayer::Find(r, node);
  if (!layer) return DeclineWithNote(r.root(), "int8", layer.refusal().reason);
  if (layer->LargestSum(std::nullopt, INT32_MAX) > INT32_MAX)
    return DeclineWithNote(r.root(), "int8", "its sums could overflow int32");
  const bool is_conv = node.Is("Conv");
  const size_t spatial_axes = is_conv ? node.input(1)->type.rank().value_or(2) - 2 : 0;
  Shape per_channel(spatial_axes + 1, 1);
  per_channel[0] = std::ssize(layer->scales);
  Tensor scales(DType::kFloat32, per_channel[0] == 1 ? Shape() : per_channel);
  for (size_t c = 0; c < layer->scales.size(); ++c) scales.data<float>()[c] = layer->SumScale(c);

  Value* input_zero = &r.AddScalar(layer->input_scaling.dtype, static_cast<double>(layer->input_scaling.zero_point));
  Value& sums = r.Add(is_conv ? "ConvInteger" : "MatMulInteger",
                      {layer->input.input(0), layer->AddWeights(r), input_zero, &r.AddConstant(layer->zero_points)},
                      layer->attributes());
  Value& scaled = r.Add(
      "Mul", {&r.Add("Cast", {&sums}, {{"to", int64_t{static_cast<int>(DType::kFloat32)}}}), &r.AddConstant(scales)});
  if (node.input(2) == nullptr) return Replace(scaled);
  per_channel[0] = -1;
  return Replace(
      r.Add("Add", {&scaled, is_conv ? &r.Add("Reshape", {node.input(2), &r.AddInts(per_channel)}) : node.input(2)}));
}

Pattern LayerPattern() { return Op("Conv|Gemm|MatMul", {Op("DequantizeLinear"), Op("DequantizeLinear")}); }

std::vector<Rule> Int8Rules() {
  const Pattern layer = LayerPattern().As("layer");
  return {{Op("QLinearConv|QLinearMatMul"), SpellOut},
          {Op("QuantizeLinear", {Either({layer, Op("Relu|Clip", {layer}).As("clamped")})}), FuseInt8Layer, true}};
}

}  // namespace

const Pass kInt8Layers = {.name = "int8-layers", .rules = Int8Rules};
const Pass kIntegerSums = {.name = "integer-sums", .rules = [] {
                             return std::vector<Rule>{{LayerPattern(), UseIntegerSums, true}};
                           }};

}  // namespace edgeinfer
