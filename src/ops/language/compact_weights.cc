#include "ops/language/compact_weights.h"

#include <algorithm>
#include <vector>

#include "base/checked.h"
#include "base/opaque.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

template <typename T>
std::shared_ptr<const T> OpaqueAttribute(NodeView& node, std::string_view name) {
  std::shared_ptr<const T> object = FromOpaque<T>(node.TensorValue(name));
  Require(object != nullptr, "only edgeinfer can make this operator");
  return object;
}

void RequireCount(const Operands& in, size_t input, const char* role, int64_t count) {
  if (!in.has(input)) return;
  Require(!in[input].count().DiffersFrom(count), "it needs {} {}, but has {}", count, role, in[input].count());
}

constexpr OpSpec kCompactWeightRows[] = {
    {"edgeinfer.CompactMatMul", 1, "AArarar>X", kAnyType, Parse<CompactMatMul>},
    {"edgeinfer.Deferred", 1, ">X", kAnyType, Parse<Deferred>},
    {"edgeinfer.DequantizeRows", 1, "IARa>X", kAnyType, Parse<DequantizeRows>},
    {"edgeinfer.ReadRows", 1, "I>X", kAnyType, Parse<ReadRows>},
};

}  // namespace

StoredMatrix ReadsStoredMatrix::MatrixOf(Inputs in) const {
  return {format, in[kCodes].data<uint8_t>(), in.has(kScales) ? &in[kScales] : nullptr,
          in.has(kZeros) ? &in[kZeros] : nullptr};
}

void ReadsStoredMatrix::CheckParameters(const Operands& in) const {
  const int64_t count = CheckedMul(CeilDiv(format.columns, format.column_block), CeilDiv(format.depth, format.block));
  RequireCount(in, kScales, "scales", count);
  if (format.packed_zeros_stride == 0) return RequireCount(in, kZeros, "zero points", count);
  RequireCount(in, kZeros, "bytes of zero points",
               CheckedMul(format.columns, format.packed_zeros_stride * format.bits / 8));
}

DType CompactMatMul::OutputType(size_t /*output*/, const Operands& in) const {
  return in.has(kFactor) ? DType::kFloat32 : in[kData].dtype();
}

void CompactMatMul::CheckWeights(const Operands& in) const {
  const int64_t slots =
      std::max(CheckedMul(format.columns, format.column_stride), CheckedMul(format.depth, format.depth_stride));
  if (in[kCodes].dtype() == DType::kUint8)
    RequireCount(in, kCodes, "bytes of weights", CeilDiv<int64_t>(CheckedMul(slots, format.slot_bits), 8));
  CheckParameters(in);
}

void CompactMatMul::Infer(const Operands& in, Results out) const {
  in.RequireRank(kData, "the input", 1, kMaxRank);
  Dims shape = in[kData].shape();
  Require(!shape.back().DiffersFrom(format.depth), "the input {} should have a last axis of {}, as the weights have",
          shape, format.depth);
  CheckWeights(in);
  RequireCount(in, kBias, "values of bias", format.columns);
  shape.back() = format.columns;
  out[0].shape = shape;
}

void CompactMatMul::Run(Inputs in, Outputs out) const {
  const StoredMatrix matrix = MatrixOf(in);
  const Reals x(in[kData]);
  const double zero = in.has(kDataZero) ? in[kDataZero].Real(0) : 0;
  std::vector<float> weights(ToSize(format.depth));
  for (int64_t column = 0; column < format.columns; ++column) {
    matrix.Dequantize(column, column * format.column_stride, weights.data());
    const double factor = in.has(kFactor) ? in[kFactor].Real(column % in[kFactor].count()) : 1;
    for (int64_t row = 0; row < out[0].count() / format.columns; ++row) {
      double sum = 0;
      for (size_t k = 0; k < weights.size(); ++k)
        sum += (x[row * format.depth + static_cast<int64_t>(k)] - zero) * weights[k];
      out[0].SetReal(row * format.columns + column, sum * factor + (in.has(kBias) ? in[kBias].Real(column) : 0));
    }
  }
}

DType DequantizeRows::OutputType(size_t /*output*/, const Operands& in) const { return in[kScales].dtype(); }

void DequantizeRows::Infer(const Operands& in, Results out) const {
  CheckParameters(in);
  out[0].shape = in[kData].shape();
  out[0].shape->emplace_back(format.depth);
}

void DequantizeRows::Run(Inputs in, Outputs out) const {
  const StoredMatrix matrix = MatrixOf(in);
  Tensor reals = out[0].dtype() == DType::kFloat32 ? out[0] : Tensor(DType::kFloat32, out[0].shape());
  for (int64_t i = 0; i < in[kData].count(); ++i) {
    matrix.Dequantize(CheckedIndex(in[kData].Integer(i), format.columns), i * format.column_stride,
                      reals.data<float>() + i * format.depth);
  }
  out[0].ConvertFrom(reals);
}

Deferred::Deferred(NodeView& node) : tensor(OpaqueAttribute<DeferredTensor>(node, "tensor")) {}

DType Deferred::OutputType(size_t /*output*/, const Operands& /*in*/) const { return tensor->layout.dtype(); }

void Deferred::Infer(const Operands& /*in*/, Results out) const { out[0].shape = ToDims(tensor->layout.shape()); }

void Deferred::Run(Inputs /*in*/, Outputs out) const { out[0].CopyFrom(DeferredReader(*tensor).ReadAll()); }

ReadRows::ReadRows(NodeView& node) : table(OpaqueAttribute<DeferredReader>(node, "table")) {}

DType ReadRows::OutputType(size_t /*output*/, const Operands& /*in*/) const { return table->layout().dtype(); }

void ReadRows::Infer(const Operands& in, Results out) const {
  out[0].shape = in[0].shape();
  for (size_t axis = 1; axis < table->layout().rank(); ++axis) out[0].shape->emplace_back(table->layout().dim(axis));
}

void ReadRows::Run(Inputs in, Outputs out) const { table->ReadRows(in[0], out[0]); }

OpGroup CompactWeightOps() { return kCompactWeightRows; }

}  // namespace edgeinfer
