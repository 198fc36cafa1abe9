#include <charconv>
#include <cmath>

#include "base/small_floats.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

std::string FormatElement(const Tensor& x, int64_t i) {
  if (x.dtype() == DType::kUint64) return fmt::format("{}", x.data<uint64_t>()[i]);
  if (!(kFloats | kSmallFloats).contains(x.dtype())) return fmt::format("{}", x.Integer(i));
  const double value = x.Real(i);
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
  return x.dtype() == DType::kFloat64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

void ParseElement(std::string_view text, Tensor& y, int64_t i) {
  const char* begin = text.data() + (text.starts_with('+') ? 1 : 0);
  const char* end = text.data() + text.size();
  int64_t integer = 0;
  if (const auto parsed = std::from_chars(begin, end, integer); parsed.ec == std::errc() && parsed.ptr == end) {
    return y.SetInteger(i, integer);
  }
  double real = 0;
  const auto parsed = std::from_chars(begin, end, real);
  Require(parsed.ec == std::errc() && parsed.ptr == end, "'{}' is not a number", text);
  y.SetReal(i, real);
}

// Cast names the type in an attribute; CastLike takes that of its second input.
struct Cast : Operator {
  enum class Rounding { kUp, kDown, kNearest };  // Only for float8e8m0, whose values are the powers of two.

  explicit Cast(NodeView& node) : to(node.input_count() == 1 ? node.Type("to") : DType::kUndefined) {
    Require(node.input_count() == 2 || to != DType::kUndefined, "the required attribute 'to' is missing");
    saturates = node.Flag("saturate", true);
    rounding = node.Choice<Rounding>("round_mode", {"up", "down", "nearest"});
  }

  DType OutputType(size_t /*output*/, const Operands& in) const override { return in.has(1) ? in[1].dtype() : to; }
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].type.shape; }
  bool IsView(Inputs in, Outputs out) const override { return in[0].dtype() == out[0].dtype(); }

  void Run(Inputs in, Outputs out) const override {
    const Tensor& x = in[0];
    Tensor& y = out[0];
    if (kSmallFloats.contains(y.dtype()) && x.dtype() != DType::kString && x.dtype() != y.dtype()) return Narrow(x, y);
    if (kSubByteIntegers.contains(y.dtype()) && IsFloat(x.dtype())) return ToFewBits(x, y);
    if ((x.dtype() == DType::kString) == (y.dtype() == DType::kString)) return y.ConvertFrom(x);
    for (int64_t i = 0; i < x.count(); ++i) {
      x.dtype() == DType::kString ? ParseElement(x.Text(i), y, i) : y.SetText(i, FormatElement(x, i));
    }
  }

  // The result for a float that does not fit is undefined. ONNX's reference gives 0.
  static void ToFewBits(const Tensor& x, Tensor& y) {
    y.ConvertFrom(x);
    for (int64_t i = 0; i < x.count(); ++i) {
      if (y.Integer(i) != x.Integer(i)) y.SetInteger(i, 0);
    }
  }

  void Narrow(const Tensor& x, Tensor& y) const {
    for (int64_t i = 0; i < x.count(); ++i) {
      double value = x.Real(i);
      if (y.dtype() == DType::kFloat8E8m0 && rounding != Rounding::kNearest && std::isnormal(value)) {
        const double below = std::ldexp(1.0, std::ilogb(value));
        value = rounding == Rounding::kUp && below != std::abs(value) ? 2 * below : below;
      }
      y.data<uint8_t>()[i] = DoubleToSmallFloat(y.dtype(), value, saturates);
    }
  }

  DType to;
  bool saturates;
  Rounding rounding;
};

struct BitCast : Operator {
  explicit BitCast(NodeView& node) : to(node.Type("to")) {
    Require((kNumbers | kBools).contains(to), "cannot reinterpret bits as {}", to);
  }

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return to; }
  void Infer(const Operands& in, Results out) const override {
    Require(in[0].dtype() == DType::kUndefined || StoredBits(in[0].dtype()) == StoredBits(to),
            "{} and {} differ in width", in[0].dtype(), to);
    out[0].shape = in[0].shape();
  }
  void Run(Inputs in, Outputs out) const override { out[0].CopyFrom(in[0]); }

  DType to;
};

constexpr OpSpec kCastRows[] = {
    {"BitCast", 26, "T>X", kNumbers | kBools, Parse<BitCast>, kPointwise | kTypeMatters},
    {"Cast", 6, "T>X", kAnyType, Parse<Cast>, kPointwise | kTypeMatters},
    {"CastLike", 15, "TA>X", kAnyType, Parse<Cast>, kAnyRank | kTypeMatters},
};

}  // namespace

OpGroup CastOps() { return kCastRows; }

}  // namespace edgeinfer
