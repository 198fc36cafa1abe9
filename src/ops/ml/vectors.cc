// Making rows of features from maps and from other rows, and measuring the distances between rows.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/parse.h"
#include "ops/element_walk.h"
#include "ops/ml/common.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct MapEntries {
  const Tensor& keys;
  const Tensor& values;
};

MapEntries EntriesOf(const Tensor& map) {
  const std::vector<Tensor>& items = map.items();
  Require(items.size() == 2 && items[0].count() == items[1].count(), "its input must be a map, but is a sequence");
  return {items[0], items[1]};
}

struct DictVectorizer : Operator {
  explicit DictVectorizer(NodeView& node) : vocabulary(ReadLabels(node, "int64_vocabulary", "string_vocabulary")) {}

  void Infer(const Operands& in, Results out) const override {
    if (in[0].type.item_dtype != DType::kUndefined) out[0] = {in[0].type.item_dtype, Dims{1, vocabulary.size()}};
  }
  void Run(Inputs in, Outputs out) const override {
    const auto [keys, values] = EntriesOf(in[0]);
    vocabulary.RequireComparable(keys.dtype());
    out[0] = Tensor::Zeros(values.dtype(), {1, vocabulary.size()});
    for (int64_t i = 0; i < keys.count(); ++i) {
      if (const int64_t column = vocabulary.Find(keys, i); column >= 0) out[0].SetElement(column, values, i);
    }
  }

  KeyIndex vocabulary;
};

// The values in the order of their keys, or each at the position that is its key.
struct CastMap : Operator {
  explicit CastMap(NodeView& node)
      : dtype(std::array{DType::kFloat32, DType::kString,
                         DType::kInt64}[node.Choice<size_t>("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})]),
        sparse(node.Choice<bool>("map_form", {"DENSE", "SPARSE"})),
        width(sparse ? node.Positive("max_map", 1) : node.Int("max_map", 1)) {}

  void Infer(const Operands& /*in*/, Results out) const override { out[0] = {dtype, Dims{1, sparse ? width : Dim()}}; }

  // Text is written as ONNX Runtime writes it.
  void Store(const Tensor& values, int64_t from, Tensor& y, int64_t to) const {
    if (values.dtype() == dtype) return y.SetElement(to, values, from);
    if (dtype == DType::kString) return y.SetText(to, fmt::format("{:f}", values.Real(from)));
    if (values.dtype() != DType::kString) return y.SetReal(to, values.Real(from));
    const std::optional<double> number = ParseNumber<double>(values.Text(from));
    if (!number) Fail("'{}' is not a number", values.Text(from));
    const std::optional<int64_t> integer = ParseNumber<int64_t>(values.Text(from));
    integer ? y.SetInteger(to, *integer) : y.SetReal(to, *number);
  }

  void Run(Inputs in, Outputs out) const override {
    const MapEntries map = EntriesOf(in[0]);
    std::map<int64_t, int64_t> ordered;
    for (int64_t i = 0; i < map.keys.count(); ++i) ordered[map.keys.Integer(i)] = i;
    Tensor y = Tensor::Zeros(dtype, {1, sparse ? width : std::ssize(ordered)});
    for (int64_t i = 0; dtype == DType::kString && i < y.count(); ++i) y.SetText(i, "0.f");
    int64_t next = 0;
    for (const auto& [key, from] : ordered) {
      Require(!sparse || key >= 0, "the key {} is negative", key);
      if (!sparse || key < width) Store(map.values, from, y, sparse ? key : next++);
    }
    out[0] = y;
  }

  DType dtype;
  bool sparse;
  int64_t width;
};

// Joins rows, each cut or padded with zeros to its stated width.
struct FeatureVectorizer : Operator {
  explicit FeatureVectorizer(NodeView& node) : widths(node.Ints("inputdimensions")) {
    Require(widths.size() == node.input_count(), "inputdimensions must have a size for each input");
    for (const int64_t width : widths) {
      Require(width >= 0, "inputdimensions holds {}", width);
      total = CheckedAdd(total, width);
    }
  }

  void Infer(const Operands& in, Results out) const override {
    const auto rows_of = [&](size_t i) { return in[i].rank() > 1 ? in[i].dim(0) : 1; };
    for (size_t i = 1; i < in.size(); ++i)
      Require(!rows_of(i).DiffersFrom(rows_of(0)), "{} and {} differ in rows", in[0].shape(), in[i].shape());
    out[0].shape = Dims{rows_of(0), total};
  }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t row = 0, next = 0; row < out[0].dim(0); ++row) {
      for (size_t i = 0; i < in.size(); ++i) {
        const int64_t length = in[i].count() / out[0].dim(0);
        for (int64_t k = 0; k < widths[i]; ++k) out[0].SetReal(next++, k < length ? in[i].Real(row * length + k) : 0);
      }
    }
  }

  std::vector<int64_t> widths;
  int64_t total = 0;
};

// From each row of one matrix to each of another, for nearest neighbours and Gaussian processes.
struct CDist : Operator {
  explicit CDist(NodeView& node) : takes_root(node.Choice<bool>("metric", {"sqeuclidean", "euclidean"})) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "A", 2, 2);
    in.RequireShape(1, "B", {Dim(), in[0].dim(1)});
    out[0].shape = Dims{in[0].dim(0), in[1].dim(0)};
  }
  void Run(Inputs in, Outputs out) const override {
    const int64_t depth = in[0].dim(1);
    const Reals a(in[0]);
    const Reals b(in[1]);
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double difference = a[index[0] * depth + k] - b[index[1] * depth + k];
        sum += difference * difference;
      }
      out[0].SetReal(i, takes_root ? std::sqrt(sum) : sum);
    });
  }

  bool takes_root;
};

constexpr OpSpec kVectorRows[] = {
    {"ai.onnx.ml.CastMap", 1, "S>X", kAnyType, Parse<CastMap>, kAnyRank | kSizesOutputs},
    {"ai.onnx.ml.DictVectorizer", 1, "S>X", kAnyType, Parse<DictVectorizer>, kAnyRank | kSizesOutputs},
    {"ai.onnx.ml.FeatureVectorizer", 1, "A*>F", kNumbers, Parse<FeatureVectorizer>},
    {"com.microsoft.CDist", 1, "TT>T", kFloats, Parse<CDist>},
};

}  // namespace

OpGroup VectorOps() { return kVectorRows; }

}  // namespace edgeinfer
