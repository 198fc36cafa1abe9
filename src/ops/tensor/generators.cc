// Operators that make a tensor from attributes, a shape or a few scalars.
#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

Tensor ReadConstant(NodeView& node) {
  if (node.Has("value")) return node.TensorValue("value");
  if (node.Has("sparse_value")) return node.TensorValue("sparse_value");
  if (node.Has("value_float")) return Tensor::Scalar(DType::kFloat32, node.Float("value_float"));
  if (node.Has("value_floats")) return Tensor::FromFloats(node.Floats("value_floats"));
  if (node.Has("value_int")) return Tensor::FromInts(Shape{node.Int("value_int")}).Reshaped({});
  if (node.Has("value_ints")) return Tensor::FromInts(node.Ints("value_ints"));
  if (node.Has("value_string")) return Tensor::FromStrings(std::vector{node.String("value_string")}).Reshaped({});
  Require(node.Has("value_strings"), "it has no value");
  return Tensor::FromStrings(node.Strings("value_strings"));
}

// With element `i` of `x`. Each copy doubles what is filled, up to a piece that stays in the cache.
void FillWith(Tensor& y, const Tensor& x, int64_t i) {
  constexpr int64_t kPiece = 2048;
  y.SetElement(0, x, i);
  const std::byte* bytes = y.bytes();
  if (std::equal(bytes + 1, bytes + y.element_size(), bytes))
    return void(std::memset(y.bytes(), std::to_integer<int>(*bytes), y.byte_span().size()));
  for (int64_t done = 1; done < y.count(); done += std::min(done, kPiece))
    CopyElements(y, done, y, 0, std::min({done, kPiece, y.count() - done}));
}

struct Constant : Operator {
  explicit Constant(NodeView& node) : value(ReadConstant(node)) {}
  void Infer(const Operands& /*in*/, Results out) const override { out[0] = {value.dtype(), ToDims(value.shape())}; }
  void Run(Inputs /*in*/, Outputs out) const override { out[0].CopyFrom(value); }

  Tensor value;
};

struct ConstantOfShape : Operator {
  explicit ConstantOfShape(NodeView& node)
      : value(node.Has("value") ? node.TensorValue("value") : Tensor::Scalar(DType::kFloat32, 0)) {
    Require(value.count() == 1, "'value' must be one element, but is {}", value);
  }

  void Infer(const Operands& in, Results out) const override { out[0] = {value.dtype(), in[0].Elements()}; }
  void Run(Inputs /*in*/, Outputs out) const override { FillWith(out[0], value, 0); }

  Tensor value;
};

struct Range : Operator {
  explicit Range(NodeView& node) { node.Ignore({"stash_type"}); }

  static int64_t Length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
    Require(delta.Real(0) != 0, "delta is 0");
    // Rounded as the element type would, so that float32 0.3 / 0.1 is 3.
    const double span = limit.Real(0) - start.Real(0);
    const double steps =
        std::ceil(start.dtype() == DType::kFloat32 ? static_cast<float>(span) / static_cast<float>(delta.Real(0))
                                                   : span / delta.Real(0));
    Require(steps < 0x1p53, "the range is too long, or not a number");
    return steps > 0 ? static_cast<int64_t>(steps) : 0;
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(0, "start");
    in.RequireScalar(1, "limit");
    in.RequireScalar(2, "delta");
    Dim& length = out[0].shape.emplace(1)[0];
    if (in[0].value != nullptr && in[1].value != nullptr && in[2].value != nullptr) {
      length = Length(*in[0].value, *in[1].value, *in[2].value);
    } else if (!IsFloat(in[0].dtype()) && in[2].Ints() == IntList{1}) {
      const Dim span = in[1].Elements().value_or(Dims(1))[0] - in[0].Elements().value_or(Dims(1))[0];
      if (span.IsAtLeast(0)) length = span;
    }
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t count = out[0].count();
    if (IsFloat(in[0].dtype())) {
      const double start = in[0].Real(0);
      const double delta = in[2].Real(0);
      for (int64_t i = 0; i < count; ++i) StoreReal(out[0], i, start + static_cast<double>(i) * delta);
      return;
    }
    const int64_t delta = in[2].Integer(0);
    int64_t value = WrappingAdd(in[0].Integer(0), WrappingMul(delta, -1));
    const auto next = [&] { return value = WrappingAdd(value, delta); };
    if (out[0].dtype() != DType::kInt64) {
      for (int64_t i = 0; i < count; ++i) out[0].SetInteger(i, next());
      return;
    }
    using Two = uint64_t __attribute__((vector_size(16)));
    Two pair = {static_cast<uint64_t>(next()), static_cast<uint64_t>(next())};
    auto* y = out[0].data<int64_t>();
    for (int64_t i = 0; i + 2 <= count; i += 2, pair += 2 * static_cast<uint64_t>(delta))
      std::memcpy(y + i, &pair, sizeof pair);
    if (count % 2 != 0) y[count - 1] = static_cast<int64_t>(pair[0]);
  }
};

struct EyeLike : Operator {
  explicit EyeLike(NodeView& node) : dtype(node.Type("dtype")), diagonal(node.Int("k", 0)) {}

  DType OutputType(size_t /*output*/, const Operands& in) const override {
    return dtype != DType::kUndefined ? dtype : in[0].dtype();
  }
  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, 2);
    out[0].shape = in[0].shape();
  }
  void Run(Inputs /*in*/, Outputs out) const override {
    ForEachIndex(out[0].shape(),
                 [&](const Shape& index, int64_t i) { out[0].SetInteger(i, index[1] - index[0] == diagonal ? 1 : 0); });
  }

  DType dtype;
  int64_t diagonal;
};

struct OneHot : Operator {
  explicit OneHot(NodeView& node) : axis(node.Int("axis", -1)) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "depth");
    in.RequireShape(2, "values", {2});
    Dims& shape = out[0].shape.emplace(in[0].shape());
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(NormalizeAxis(axis, shape.size() + 1)),
                 in[1].value != nullptr ? Dim(in[1].value->Integer(0)) : Dim());
  }

  void Run(Inputs in, Outputs out) const override {
    const size_t added = NormalizeAxis(axis, out[0].rank());
    const AxisSplit split = SplitAround(out[0].shape(), added, added + 1);
    int64_t next = 0;
    FillWith(out[0], in[2], 0);
    ForEachLine(split, [&](int64_t first, int64_t step) {
      const int64_t hot = in[0].Integer(next++);
      if (hot >= -split.extent && hot < split.extent)
        out[0].SetElement(first + CheckedIndex(hot, split.extent) * step, in[2], 1);
    });
  }

  int64_t axis;
};

constexpr OpSpec kGeneratorRows[] = {
    {"Constant", 1, ">X", kAnyType, Parse<Constant>},
    {"ConstantOfShape", 9, "L>X", kAnyType, Parse<ConstantOfShape>, kAnyRank},
    {"EyeLike", 9, "T>X", kArithmetic, Parse<EyeLike>, kShapeOnly | kTypeMatters},
    {"OneHot", 9, "UAT>T", kAnyType, Parse<OneHot>, 0, kNumbers},
    {"Range", 11, "TTT>T", kFloats | kSigned, Parse<Range>},
};

}  // namespace

OpGroup GeneratorOps() { return kGeneratorRows; }

}  // namespace edgeinfer
