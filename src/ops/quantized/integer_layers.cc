// Convolutions and matrix products on 8-bit integers, and the operators that lowering makes of quantized patterns.

#include "ops/evaluate.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/quantized/quantization.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Which input is which. The integer forms have no scales and give the raw sums.
struct Roles {
  explicit Roles(bool has_scales) : scaled(has_scales), weights(scaled ? 3 : 1), weight_zero(scaled ? 5 : 3) {}

  static constexpr size_t kInputScale = 1;
  static constexpr size_t kInputZero = 2;
  static constexpr size_t kWeightScale = 4;
  static constexpr size_t kOutputScale = 6;
  static constexpr size_t kOutputZero = 7;
  static constexpr size_t kBias = 8;

  DType OutputType(const Operands& in) const { return scaled ? in[kOutputZero].dtype() : DType::kInt32; }

  void CheckParameters(const Operands& in, const Dim& rows, const Dim& channels) const {
    const auto check = [&](size_t i, const Dim& count) {
      if (!in.has(i) || !in[i].type.shape) return;
      Require(!in[i].count().DiffersFrom(1) || !in[i].count().DiffersFrom(count),
              "input {} should have 1 or {} values, but has shape {}", i, count, in[i].shape());
    };
    check(kInputZero, rows);
    check(weight_zero, channels);
    if (!scaled) return;
    check(kInputScale, rows);
    check(kWeightScale, channels);
    check(kOutputScale, 1);
    check(kOutputZero, 1);
    in.RequireShape(kBias, "the bias", {channels});
  }

  static int64_t Entry(const Tensor& parameter, int64_t i) { return parameter.count() == 1 ? 0 : i; }
  static int64_t Zero(Inputs in, size_t input, int64_t i) {
    return in.has(input) ? in[input].Integer(Entry(in[input], i)) : 0;
  }

  void Store(Inputs in, Tensor& y, int64_t position, int64_t sum, int64_t row, int64_t channel) const {
    if (!scaled) return y.SetInteger(position, sum);
    const auto scale = [&](size_t input, int64_t i) { return static_cast<float>(in[input].Real(Entry(in[input], i))); };
    const float factor = scale(kInputScale, row) * scale(kWeightScale, channel) / scale(kOutputScale, 0);
    const auto total = static_cast<float>(sum + (in.has(kBias) ? in[kBias].Integer(channel) : 0));
    y.SetInteger(position, Quantize(total * factor, in[kOutputZero].Integer(0), y.dtype()));
  }

  bool scaled;
  size_t weights;
  size_t weight_zero;
};

// Reads either 8-bit type without a call.
struct Bytes {
  explicit Bytes(const Tensor& tensor)
      : data(tensor.data<uint8_t>()), sign(tensor.dtype() == DType::kInt8 ? 0x80 : 0) {}
  int operator[](int64_t i) const { return (data[i] ^ sign) - sign; }

  const uint8_t* data;
  int sign;
};

struct IntegerConv : Conv {
  IntegerConv(NodeView& node, bool has_scales) : Conv(node, /*transpose=*/false), roles(has_scales) {}

  DType OutputType(size_t /*output*/, const Operands& in) const override { return roles.OutputType(in); }
  void Infer(const Operands& in, Results out) const override {
    out[0].shape = OutputShape(in, roles.weights, Roles::kBias);
    roles.CheckParameters(in, 1, out[0].shape ? in[roles.weights].dim(0) : Dim());
  }

  void Run(Inputs in, Outputs out) const override {
    const Bytes x(in[0]);
    const Bytes w(in[roles.weights]);
    const int64_t x_zero = Roles::Zero(in, Roles::kInputZero, 0);
    std::vector<int64_t> w_zeros;
    for (int64_t m = 0; m < in[roles.weights].dim(0); ++m) w_zeros.push_back(Roles::Zero(in, roles.weight_zero, m));
    Convolve(
        in[0].shape(), in[roles.weights].shape(), out[0].shape(),
        [&](int64_t i, int64_t k, int64_t m) { return (x[i] - x_zero) * (w[k] - w_zeros[static_cast<size_t>(m)]); },
        [&](int64_t i, int64_t m, int64_t sum) { roles.Store(in, out[0], i, sum, 0, m); });
  }

  Roles roles;
};

struct IntegerMatMul : Operator {
  IntegerMatMul(NodeView& /*node*/, bool has_scales) : roles(has_scales) {}

  DType OutputType(size_t /*output*/, const Operands& in) const override { return roles.OutputType(in); }
  void Infer(const Operands& in, Results out) const override {
    const Dims& a = in[0].shape();
    const Dims& b = in[roles.weights].shape();
    out[0].shape = MatMulShape(a, b);
    roles.CheckParameters(in, a.size() > 1 ? a[a.size() - 2] : 1, b.size() > 1 ? b.back() : 1);
  }

  void Run(Inputs in, Outputs out) const override {
    const Tensor& right = in[roles.weights];
    const Bytes a(in[0]);
    const Bytes b(right);
    const int64_t rows = in[0].rank() > 1 ? in[0].dim(in[0].rank() - 2) : 1;
    const int64_t depth = in[0].shape().back();
    const int64_t columns = right.rank() > 1 ? right.shape().back() : 1;
    ForEachDot(in[0].shape(), right.shape(), [&](int64_t i, int64_t a_first, int64_t b_first) {
      const int64_t row = i / columns % rows;
      const int64_t a_zero = Roles::Zero(in, Roles::kInputZero, row);
      const int64_t b_zero = Roles::Zero(in, roles.weight_zero, i % columns);
      int64_t sum = 0;
      for (int64_t k = 0; k < depth; ++k) sum += (a[a_first + k] - a_zero) * (b[b_first + k * columns] - b_zero);
      roles.Store(in, out[0], i, sum, row, i % columns);
    });
  }

  Roles roles;
};

// Between uint8 and int8, by adding or taking 128.
struct FlipSign : Operator {
  explicit FlipSign(NodeView& /*node*/) {}
  DType OutputType(size_t /*output*/, const Operands& in) const override {
    return in[0].dtype() == DType::kInt8 ? DType::kUint8 : DType::kInt8;
  }
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].type.shape; }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) out[0].SetInteger(i, in[0].Integer(i) + 128);
  }
};

// Any function of one int8, as a lookup table of its 256 results from -128 up.
struct Lookup : Operator {
  explicit Lookup(NodeView& node) : table(node.TensorValue("table")) {}
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].type.shape; }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) out[0].SetElement(i, table, in[0].Integer(i) + 128);
  }

  Tensor table;
};

// The float operator named by 'operator', on int8 data: it stands for DequantizeLinear, that operator and
// QuantizeLinear, whose scales and zero points are attributes, the output's last.
class QuantizedOperator : public Operator {
 public:
  explicit QuantizedOperator(NodeView& node)
      : scales_(node.Floats("scales")), zero_points_(node.Ints("zero_points")), inner_(node.Wrapped("operator")) {}

  void Infer(const Operands& in, Results out) const override { inner_->Infer(in, out); }

  void Run(Inputs in, Outputs out) const override {
    std::vector<Tensor> reals(in.size());
    std::vector<const Tensor*> pointers;
    for (size_t k = 0; k < in.size(); ++k) {
      pointers.push_back(&(reals[k] = Tensor(DType::kFloat32, in[k].shape())));
      for (int64_t i = 0; i < in[k].count(); ++i)
        reals[k].SetReal(i, static_cast<double>(in[k].Integer(i) - zero_points_[k]) * scales_[k]);
    }
    const Tensor result = Evaluate(*inner_, Inputs(pointers))[0];
    for (int64_t i = 0; i < result.count(); ++i)
      out[0].SetInteger(i, Quantize(result.data<float>()[i] / scales_.back(), zero_points_.back(), DType::kInt8));
  }

  const Operator& wrapped() const override { return *inner_; }

 private:
  std::vector<float> scales_;
  std::vector<int64_t> zero_points_;
  std::unique_ptr<Operator> inner_;
};

constexpr DTypeSet kInt8 = {DType::kInt8};

constexpr OpSpec kIntegerLayerRows[] = {
    {"ConvInteger", 10, "TUtu>X", kBytes, Parse<IntegerConv, false>, kMapsAxes | kAnyRank | kWantsChannelsLast, kBytes},
    {"MatMulInteger", 10, "TUtu>X", kBytes, Parse<IntegerMatMul, false>, 0, kBytes},
    {"QLinearConv", 10, "TFTUFUFYi>X", kBytes, Parse<IntegerConv, true>,
     kMapsAxes | kAnyRank | kWantsChannelsLast | kQuantizes, kBytes},
    {"QLinearMatMul", 10, "TRTURURY>X", kBytes, Parse<IntegerMatMul, true>, kQuantizes, kBytes},
    {"edgeinfer.FlipSign", 1, "T>X", kBytes, Parse<FlipSign>, kPointwise | kAnyRank},
    {"edgeinfer.Int8Arithmetic", 1, "TT>T", kInt8, Parse<QuantizedOperator>, kPointwise},
    {"edgeinfer.Int8Conv", 1, "TFTTFTFTi>X", kInt8, Parse<IntegerConv, true>,
     kMapsAxes | kAnyRank | kWantsChannelsLast},
    {"edgeinfer.Int8Dense", 1, "TFTTFTFTi>X", kInt8, Parse<IntegerMatMul, true>},
    {"edgeinfer.Int8Lookup", 1, "T>T", kInt8, Parse<Lookup>, kPointwise | kAnyRank},
    {"edgeinfer.Int8Pool", 1, "T>T", kInt8, Parse<QuantizedOperator>, kMapsAxes | kWantsChannelsLast},
};

}  // namespace

OpGroup IntegerLayerOps() { return kIntegerLayerRows; }

}  // namespace edgeinfer
