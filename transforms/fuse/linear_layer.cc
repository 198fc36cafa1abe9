#include "transforms/fuse/linear_layer.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"

namespace edgeinfer {
namespace {

// Weights that are an input can declare any size, with no data behind it.
constexpr int64_t kMostChannels = 1 << 22;

// Weights seen as [groups, rows, channels per group, taps].
struct WeightLayout {
  int64_t groups = 1;
  int64_t rows = 1;
  int64_t channels = 1;
  int64_t taps = 1;
};

WeightLayout LayoutOf(Rewrite& r, const Node& layer, const Shape& shape) {
  if (layer.Is("ConvTranspose")) {
    const int64_t groups = r.op<Conv>(layer).group;
    return {groups, shape[0] / groups, shape[1], SplitAround(shape, 1, 2).inner};
  }
  if (layer.Is("Gemm") && !r.op<Gemm>(layer).transpose_b) return {.rows = shape[0], .channels = shape[1]};
  return {.channels = shape[0], .taps = SplitAround(shape, 0, 1).inner};
}

// Undefined if a product is not finite, which the unfused model might have avoided.
Tensor Scaled(const Tensor& weights, const WeightLayout& layout, const std::vector<double>& scale) {
  Tensor result(weights.dtype(), weights.shape());
  bool finite = true;
  for (int64_t run = 0; run * layout.taps < weights.count(); ++run) {
    const double factor =
        scale[ToSize(run / (layout.rows * layout.channels) * layout.channels + run % layout.channels)];
    for (int64_t i = run * layout.taps; i < (run + 1) * layout.taps; ++i) {
      if (weights.dtype() == DType::kFloat32) {
        finite &= std::isfinite(result.data<float>()[i] = weights.data<float>()[i] * static_cast<float>(factor));
      } else {
        result.SetReal(i, weights.Real(i) * factor);
        finite &= std::isfinite(result.Real(i));
      }
    }
  }
  return finite ? result : Tensor();
}

}  // namespace

Pattern LinearLayer() { return Op("Conv|ConvTranspose|Gemm").As("layer"); }

std::optional<std::vector<double>> PerChannel(Rewrite& r, const Tensor& constant) {
  const std::optional<Dims>& output = r.value("layer").type.shape;
  if (!output || !(*output)[1].is_number() || constant.rank() > output->size()) return std::nullopt;
  const int64_t channels = (*output)[1].number();
  if (channels > kMostChannels) return std::nullopt;
  const size_t missing = output->size() - constant.rank();
  if (constant.count() != 1 && (constant.count() != channels || missing > 1 || constant.dim(1 - missing) != channels))
    return std::nullopt;
  std::vector<double> values(ToSize(channels));
  for (size_t c = 0; c < values.size(); ++c)
    values[c] = constant.Real(constant.count() == 1 ? 0 : static_cast<int64_t>(c));
  return values;
}

Outcome FoldIntoLayer(Rewrite& r, const std::vector<double>& scale, const std::vector<double>& shift) {
  const Node& layer = r.node("layer");
  const DType dtype = layer.output()->type.dtype;
  const Tensor* weights = layer.constant_input(1);
  const size_t channels = std::max(scale.size(), shift.size());
  if (!IsFloat(dtype) || channels == 0) return Decline("the layer is not floating point");
  if (weights == nullptr) return Decline("the weights are not constant");

  std::vector<double> bias(channels);
  if (layer.input(2) != nullptr) {
    const Tensor* old = layer.constant_input(2);
    if (old == nullptr) return Decline("the bias is not constant");
    const bool is_gemm = layer.Is("Gemm");
    if (is_gemm && !PerChannel(r, *old)) return Decline("the bias differs from row to row");
    const double beta = is_gemm ? r.op<Gemm>(layer).beta : 1;
    for (size_t c = 0; c < channels; ++c) bias[c] = beta * old->Real(old->count() == 1 ? 0 : static_cast<int64_t>(c));
  }
  Tensor new_bias(dtype, {static_cast<int64_t>(channels)});
  for (size_t c = 0; c < channels; ++c) {
    new_bias.SetReal(static_cast<int64_t>(c),
                     bias[c] * (scale.empty() ? 1 : scale[c]) + (shift.empty() ? 0 : shift[c]));
  }
  if (!r.CanAfford(new_bias.byte_count() + (scale.empty() ? 0 : weights->byte_count()))) {
    return Decline("a copy of the shared weights would exceed the size budget");
  }
  const Tensor new_weights = scale.empty() ? *weights : Scaled(*weights, LayoutOf(r, layer, weights->shape()), scale);
  if (!new_weights.defined()) return Decline("the scaled weights are not finite");

  const std::string& label = layer.input(1)->name;
  std::vector<Value*> inputs = {layer.input(0), scale.empty() ? layer.input(1) : &r.AddConstant(new_weights, label)};
  if (layer.input(2) != nullptr || !shift.empty()) {
    inputs.push_back(&r.AddConstant(new_bias, layer.input(2) != nullptr ? layer.input(2)->name : label + "_bias"));
  }
  Node& fused = r.AddCopy(layer, inputs);
  fused.EraseAttribute("beta");
  return Replace(*fused.output());
}

}  // namespace edgeinfer
