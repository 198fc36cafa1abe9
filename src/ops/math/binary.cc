#include "ops/math/binary.h"

#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

using enum Binary::Kind;

// The operations that mean the same for reals, signed and unsigned integers.
template <typename T>
T Compare(Binary::Kind kind, T a, T b) {
  switch (kind) {
    case kMin:
      return b < a ? b : a;
    case kMax:
      return a < b ? b : a;
    case kEqual:
      return a == b;
    case kLess:
      return a < b;
    case kLessOrEqual:
      return a <= b;
    case kGreater:
      return a > b;
    default:
      return a >= b;
  }
}

double OnReals(Binary::Kind kind, double a, double b) {
  switch (kind) {
    case kMean:
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    case kPow:
      return std::pow(a, b);
    case kFmod:
      return std::fmod(a, b);
    case kMod: {
      const double rest = std::fmod(a, b);
      return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case kPRelu:
      return a < 0 ? a * b : a;
    case kMin:
    case kMax:
      return std::isnan(b) ? b : Compare(kind, a, b);
    default:
      return Compare(kind, a, b);
  }
}

int64_t IntegerPower(int64_t base, int64_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = WrappingMul(base, base)) {
    if (exponent % 2 == 1) result = WrappingMul(result, base);
  }
  return result;
}

int64_t Divide(Binary::Kind kind, int64_t a, int64_t b, DType dtype) {
  Require(b != 0, "integer division by zero");
  if (kUnsigned.contains(dtype)) {
    const auto x = static_cast<uint64_t>(a);
    const auto y = static_cast<uint64_t>(b);
    return static_cast<int64_t>(kind == kDiv ? x / y : x % y);
  }
  if (b == -1) {
    const auto lowest = static_cast<int64_t>(~uint64_t{0} << (StoredBits(dtype) - 1));
    Require(kind != kDiv || a != lowest, "integer division overflows: {} / -1", a);
    return kind == kDiv ? -a : 0;
  }
  if (kind == kDiv) return a / b;
  const int64_t rest = a % b;
  return kind == kMod && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t OnIntegers(Binary::Kind kind, int64_t a, int64_t b, DType dtype) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (kind) {
    case kAdd:
      return WrappingAdd(a, b);
    case kSub:
      return static_cast<int64_t>(x - y);
    case kMul:
      return WrappingMul(a, b);
    case kDiv:
    case kMod:
    case kFmod:
      return Divide(kind, a, b, dtype);
    case kPow:
      return IntegerPower(a, b);
    case kPRelu:
      return a < 0 && !kUnsigned.contains(dtype) ? WrappingMul(a, b) : a;
    case kAnd:
      return a & b;
    case kOr:
      return a | b;
    case kXor:
      return a ^ b;
    case kShiftLeft:
      return y < 64 ? static_cast<int64_t>(x << y) : 0;
    case kShiftRight:
      if (kSigned.contains(dtype)) return a >> std::min<uint64_t>(y, 63);
      return y < 64 ? static_cast<int64_t>(x >> y) : 0;
    default:
      return kUnsigned.contains(dtype) ? static_cast<int64_t>(Compare(kind, x, y)) : Compare(kind, a, b);
  }
}

struct RowOperand {
  const Tensor& tensor;
  int64_t first;
  int64_t step;

  int64_t At(int64_t i) const { return first + i * step; }
};

void CombineRow(Binary::Kind kind, RowOperand a, RowOperand b, double divisor, Tensor& y, int64_t first,
                int64_t length) {
  const DType dtype = a.tensor.dtype();
  if (dtype == DType::kString) {  // Equal strings have equal handles.
    for (int64_t i = 0; i < length; ++i)
      y.SetInteger(first + i, a.tensor.data<uint32_t>()[a.At(i)] == b.tensor.data<uint32_t>()[b.At(i)] ? 1 : 0);
  } else if (IsFloat(dtype) || IsFloat(b.tensor.dtype())) {
    const Reals left(a.tensor);
    const Reals right(b.tensor);
    for (int64_t i = 0; i < length; ++i)
      StoreReal(y, first + i, OnReals(kind, left[a.At(i)], right[b.At(i)]) / divisor);
  } else {
    const Integers left(a.tensor);
    const Integers right(b.tensor);
    const bool divides = kind == kDiv || kind == kMod || kind == kFmod;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t u = left[a.At(i)];
      const int64_t v = right[b.At(i)];
      // Positions in a tensor are the usual case, and a division of 32 bits is several times as quick.
      if (divides && v != 0 && static_cast<uint64_t>(u | v) <= UINT32_MAX) {
        const auto dividend = static_cast<uint32_t>(u);
        const auto divisor32 = static_cast<uint32_t>(v);
        StoreInteger(y, first + i, kind == kDiv ? dividend / divisor32 : dividend % divisor32);
      } else {
        StoreInteger(y, first + i, OnIntegers(kind, u, v, dtype));
      }
    }
  }
}

std::unique_ptr<Operator> ParseMod(NodeView& node) {
  return std::make_unique<Binary>(node, node.Flag("fmod") ? kFmod : kMod);
}

std::unique_ptr<Operator> ParseBitShift(NodeView& node) {
  return std::make_unique<Binary>(node, node.Choice<bool>("direction", {"LEFT", "RIGHT"}) ? kShiftRight : kShiftLeft);
}

struct Where : Operator {
  explicit Where(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = Broadcast(in[0].shape(), Broadcast(in[1].shape(), in[2].shape()));
  }

  void Run(Inputs in, Outputs out) const override {
    const size_t rank = out[0].rank();
    const BroadcastIndex condition(in[0].shape(), rank);
    const BroadcastIndex x(in[1].shape(), rank);
    const BroadcastIndex y(in[2].shape(), rank);
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      in[0].Integer(condition(index)) != 0 ? out[0].SetElement(i, in[1], x(index))
                                           : out[0].SetElement(i, in[2], y(index));
    });
  }
};

constexpr OpSpec kBinaryRows[] = {
    {"Add", 6, "TT>T", kNumbers, Parse<Binary, Binary::kAdd>, kPointwise},
    {"And", 1, "TT>T", kBools, Parse<Binary, Binary::kAnd>, kPointwise},
    {"BitShift", 11, "TT>T", kIntegers, ParseBitShift, kPointwise},
    {"BitwiseAnd", 18, "TT>T", kIntegers, Parse<Binary, Binary::kAnd>, kPointwise},
    {"BitwiseOr", 18, "TT>T", kIntegers, Parse<Binary, Binary::kOr>, kPointwise},
    {"BitwiseXor", 18, "TT>T", kIntegers, Parse<Binary, Binary::kXor>, kPointwise},
    {"Div", 6, "TT>T", kNumbers, Parse<Binary, Binary::kDiv>, kPointwise},
    {"Equal", 1, "TT>B", kArithmetic | DTypeSet{DType::kString}, Parse<Binary, Binary::kEqual>, kPointwise},
    {"Greater", 1, "TT>B", kNumbers, Parse<Binary, Binary::kGreater>, kPointwise},
    {"GreaterOrEqual", 12, "TT>B", kNumbers, Parse<Binary, Binary::kGreaterOrEqual>, kPointwise},
    {"Less", 1, "TT>B", kNumbers, Parse<Binary, Binary::kLess>, kPointwise},
    {"LessOrEqual", 12, "TT>B", kNumbers, Parse<Binary, Binary::kLessOrEqual>, kPointwise},
    {"Max", 6, "T*>T", kNumbers, Parse<Binary, Binary::kMax>, kPointwise},
    {"Mean", 6, "T*>T", kFloats, Parse<Binary, Binary::kMean>, kPointwise},
    {"Min", 6, "T*>T", kNumbers, Parse<Binary, Binary::kMin>, kPointwise},
    {"Mod", 10, "TT>T", kNumbers, ParseMod, kPointwise},
    {"Mul", 6, "TT>T", kNumbers, Parse<Binary, Binary::kMul>, kPointwise},
    {"Or", 1, "TT>T", kBools, Parse<Binary, Binary::kOr>, kPointwise},
    {"PRelu", 6, "TT>T", kNumbers, Parse<Binary, Binary::kPRelu>, kPointwise},
    {"Pow", 1, "TU>T", kNumbers, Parse<Binary, Binary::kPow>, kPointwise, kNumbers},
    {"Sub", 6, "TT>T", kNumbers, Parse<Binary, Binary::kSub>, kPointwise},
    {"Sum", 6, "T*>T", kFloats, Parse<Binary, Binary::kAdd>, kPointwise},
    {"Where", 9, "BTT>T", kAnyType, Parse<Where>, kPointwise},
    {"Xor", 1, "TT>T", kBools, Parse<Binary, Binary::kXor>, kPointwise},
};

}  // namespace

Binary::Binary(NodeView& node, Kind operation) : kind(operation) {
  if (node.opset() >= 7) return;
  node.Ignore({"broadcast"});
  legacy_axis = kind == kPRelu ? 1 : node.OptionalInt("axis");
}

size_t Binary::TrailingOnes(size_t first_rank, size_t second_rank) const {
  if (!legacy_axis || second_rank >= first_rank || second_rank == 0) return 0;
  const size_t end = NormalizeAxis(*legacy_axis, first_rank) + second_rank;
  Require(end <= first_rank, "the second input does not fit at axis {} of the first", *legacy_axis);
  return first_rank - end;
}

void Binary::Infer(const Operands& in, Results out) const {
  Dims shape = in[0].shape();
  for (size_t i = 1; i < in.size(); ++i) {
    Dims other = in[i].shape();
    other.resize(other.size() + TrailingOnes(in[0].rank(), other.size()), 1);
    shape = Broadcast(shape, other);
  }
  out[0].shape = std::move(shape);
}

void Binary::Run(Inputs in, Outputs out) const {
  Tensor& y = out[0];
  if (in.size() == 1) return y.CopyFrom(in[0]);
  for (size_t next = 1; next < in.size(); ++next) {
    const Tensor& a = next == 1 ? in[0] : y;
    const Tensor& b = in[next];
    const BroadcastIndex in_a(a.shape(), y.rank());
    const BroadcastIndex in_b(b.shape(), y.rank() - TrailingOnes(in[0].rank(), b.rank()));
    const double divisor = kind == kMean && next + 1 == in.size() ? static_cast<double>(in.size()) : 1;
    ForEachRow(y.shape(), [&](const Shape& index, int64_t first, int64_t length) {
      const RowOperand left = {a, in_a(index), in_a.step(y.rank())};
      const RowOperand right = {b, in_b(index), in_b.step(y.rank())};
      CombineRow(kind, left, right, divisor, y, first, length);
    });
  }
}

OpGroup BinaryOps() { return kBinaryRows; }

}  // namespace edgeinfer
