#include "ops/quantized/quantization.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/float16.h"
#include "base/small_floats.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr DTypeSet kQuantized = kBytes | kSubByteIntegers | kSmallFloats | DTypeSet{DType::kInt16, DType::kUint16};

// The division happens in the scale's own precision, which decides the ties.
double RoundTo(DType dtype, double value) {
  if (dtype == DType::kFloat16) return Float16ToDouble(DoubleToFloat16(value));
  return dtype == DType::kFloat64 ? value : static_cast<float>(value);
}

struct DynamicQuantizeLinear : Operator {
  explicit DynamicQuantizeLinear(NodeView& /*node*/) {}

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return DType::kUint8; }
  void Infer(const Operands& in, Results out) const override {
    out[0].shape = in[0].type.shape;
    out[1].shape = out[2].shape = Dims();
  }

  void Run(Inputs in, Outputs out) const override {
    const std::span x(in[0].data<float>(), ToSize(in[0].count()));
    float low = 0;
    float high = 0;
    for (const float value : x) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    const float scale = low == high ? 1 : (high - low) / 255;
    const int64_t zero_point = Quantize(-low / scale, 0, DType::kUint8);
    for (size_t i = 0; i < x.size(); ++i)
      out[0].data<uint8_t>()[i] = static_cast<uint8_t>(Quantize(x[i] / scale, zero_point, DType::kUint8));
    out[1].SetReal(0, scale);
    out[2].SetInteger(0, zero_point);
  }
};

constexpr OpSpec kQuantizationRows[] = {
    {"DequantizeLinear", 10, "TUt>X", kQuantized | DTypeSet{DType::kInt32}, Parse<DequantizeLinear>,
     kMapsAxes | kTypeMatters | kQuantizes, kFloats | DTypeSet{DType::kFloat8E8m0}},
    {"DynamicQuantizeLinear",
     11,
     "T>XFX",
     {DType::kFloat32},
     Parse<DynamicQuantizeLinear>,
     kMapsAxes | kAnyRank | kQuantizes},
    {"QuantizeLinear", 10, "TAu>X", kFloats | DTypeSet{DType::kInt32}, Parse<QuantizeLinear>,
     kMapsAxes | kTypeMatters | kQuantizes, kQuantized},
};

}  // namespace

int64_t Quantize(double value, int64_t zero_point, DType dtype) {
  constexpr DTypeSet kWithSign = kSigned | DTypeSet{DType::kInt4, DType::kInt2};
  const auto levels = static_cast<double>(int64_t{1} << StoredBits(dtype));
  const double lowest = kWithSign.contains(dtype) ? -levels / 2 : 0;
  const double shifted = (std::isnan(value) ? 0 : std::nearbyint(value)) + static_cast<double>(zero_point);
  return static_cast<int64_t>(std::clamp(shifted, lowest, lowest + levels - 1));
}

LinearQuantization::LinearQuantization(NodeView& node)
    : axis(node.Int("axis", 1)), block_size(node.Int("block_size", 0)), output_type(node.Type("output_dtype")) {
  Require(block_size >= 0, "block_size {} is negative", block_size);
}

void LinearQuantization::Infer(const Operands& in, Results out) const {
  out[0].shape = in[0].shape();
  if (!in[1].count().DiffersFrom(1)) {
    if (in[1].count() == 1) in.RequireScalar(2, "the zero point");
    return;
  }
  Dims expected = in[0].shape();
  Dim& along = expected[Axis(axis, expected.size())];
  if (block_size > 0) along = along.is_number() ? CeilDiv(along.number(), block_size) : Dim();
  if (block_size == 0) expected = {Dim(along)};
  in.RequireShape(1, "the scale", expected);
  in.RequireShape(2, "the zero point", expected);
}

template <typename Visit>
void LinearQuantization::ForEachElement(Inputs in, const Visit& visit) const {
  AxisSplit split{1, 1, in[0].count()};
  if (in[1].count() != 1) split = SplitAround(in[0].shape(), Axis(axis, in[0].rank()), Axis(axis, in[0].rank()) + 1);
  const int64_t blocks = block_size > 0 && in[1].count() != 1 ? CeilDiv(split.extent, block_size) : 0;
  int64_t next = 0;
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t k = 0; k < split.extent; ++k) {
      for (int64_t inner = 0; inner < split.inner; ++inner) {
        visit(next++, blocks == 0 ? k : (outer * blocks + k / block_size) * split.inner + inner);
      }
    }
  }
}

QuantizeLinear::QuantizeLinear(NodeView& node) : LinearQuantization(node), saturates(node.Flag("saturate", true)) {
  Require(output_type == DType::kUndefined || kQuantized.contains(output_type), "cannot quantize to {}", output_type);
  node.Ignore({"precision"});
}

DType QuantizeLinear::OutputType(size_t /*output*/, const Operands& in) const {
  return in.has(2) ? in[2].dtype() : output_type != DType::kUndefined ? output_type : DType::kUint8;
}

void QuantizeLinear::Run(Inputs in, Outputs out) const {
  ForEachElement(in, [&](int64_t i, int64_t entry) {
    const double steps = RoundTo(in[1].dtype(), in[0].Real(i) / in[1].Real(entry));
    if (!kSmallFloats.contains(out[0].dtype()))
      return out[0].SetInteger(i, Quantize(steps, in.has(2) ? in[2].Integer(entry) : 0, out[0].dtype()));
    out[0].data<uint8_t>()[i] =
        DoubleToSmallFloat(out[0].dtype(), in.has(2) ? steps + in[2].Real(entry) : steps, saturates);
  });
}

DType DequantizeLinear::OutputType(size_t /*output*/, const Operands& in) const {
  return IsFloat(output_type) ? output_type : in[1].dtype() == DType::kFloat8E8m0 ? DType::kFloat32 : in[1].dtype();
}

void DequantizeLinear::Run(Inputs in, Outputs out) const {
  ForEachElement(in, [&](int64_t i, int64_t entry) {
    out[0].SetReal(i, (in[0].Real(i) - (in.has(2) ? in[2].Real(entry) : 0)) * in[1].Real(entry));
  });
}

OpGroup QuantizationOps() { return kQuantizationRows; }

}  // namespace edgeinfer
