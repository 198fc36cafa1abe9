// Preparing features, and naming results.
#include <algorithm>
#include <cmath>

#include "ops/element_walk.h"
#include "ops/ml/common.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Lists with one value, or one per feature.
struct PerFeature : Operator {
  void Infer(const Operands& in, Results out) const override {
    const Dim features = in[0].rank() > 0 ? in[0].shape().back() : 1;
    for (const Tensor& list : lists) {
      Require(list.count() == 1 || (list.count() > 0 && !features.DiffersFrom(list.count())),
              "it has {} values, but the input is {}", list.count(), in[0].shape());
    }
    out[0].shape = in[0].shape();
  }

  std::vector<Tensor> lists;
};

struct Scaler : PerFeature {
  explicit Scaler(NodeView& node) {
    lists = {Tensor::FromFloats(node.Floats("offset")), Tensor::FromFloats(node.Floats("scale"))};
  }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) {
      out[0].SetReal(i, static_cast<float>(in[0].Real(i) - lists[0].Real(i % lists[0].count())) *
                            lists[1].Real(i % lists[1].count()));
    }
  }
};

struct Imputer : PerFeature {
  explicit Imputer(NodeView& node) {
    const bool reals = node.Has("imputed_value_floats");
    lists = {reals ? Tensor::FromFloats(node.Floats("imputed_value_floats"))
                   : Tensor::FromInts(node.Ints("imputed_value_int64s"))};
    missing =
        reals ? node.Float("replaced_value_float", 0.0F) : static_cast<double>(node.Int("replaced_value_int64", 0));
    node.Ignore({"replaced_value_float", "replaced_value_int64"});
  }
  void Run(Inputs in, Outputs out) const override {
    out[0].CopyFrom(in[0]);
    for (int64_t i = 0; i < in[0].count(); ++i) {
      if (in[0].Real(i) == missing || (std::isnan(missing) && std::isnan(in[0].Real(i))))
        out[0].SetReal(i, lists[0].Real(i % lists[0].count()));
    }
  }

  double missing;
};

struct Binarizer : PerFeature {
  explicit Binarizer(NodeView& node) : threshold(node.Float("threshold", 0.0F)) {}
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) out[0].SetInteger(i, in[0].Real(i) > threshold ? 1 : 0);
  }

  double threshold;
};

struct Normalizer : PerFeature {
  enum class Norm { kMax, kL1, kL2 };
  explicit Normalizer(NodeView& node) : norm(node.Choice<Norm>("norm", {"MAX", "L1", "L2"})) {}

  void Run(Inputs in, Outputs out) const override {
    const int64_t length = in[0].rank() > 0 ? in[0].shape().back() : 1;
    for (int64_t first = 0; first < in[0].count(); first += length) {
      double size = 0;
      for (int64_t i = first; i < first + length; ++i) {
        const double x = std::abs(in[0].Real(i));
        size = norm == Norm::kMax ? std::max(size, x) : norm == Norm::kL1 ? size + x : std::hypot(size, x);
      }
      for (int64_t i = first; i < first + length; ++i) out[0].SetReal(i, in[0].Real(i) / (size != 0 ? size : 1));
    }
  }

  Norm norm;
};

struct ArrayFeatureExtractor : Operator {
  explicit ArrayFeatureExtractor(NodeView& /*node*/) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 1, kMaxRank);
    Dims shape(in[0].shape().begin(), in[0].shape().end() - 1);
    if (shape.empty()) shape.emplace_back(1);
    shape.push_back(in[1].count());
    out[0].shape = std::move(shape);
  }
  void Run(Inputs in, Outputs out) const override {
    const int64_t length = in[0].shape().back();
    for (int64_t i = 0; i < out[0].count(); ++i) {
      out[0].SetElement(i, in[0], i / in[1].count() * length + CheckedIndex(in[1].Integer(i % in[1].count()), length));
    }
  }
};

// CategoryMapper, and LabelEncoder in opset 1: strings become integers, and integers strings.
struct CategoryMapper : Operator {
  static Tensor Numbers(NodeView& node, int64_t count) {
    std::vector<int64_t> numbers = node.Ints("cats_int64s");
    for (int64_t i = 0; !node.Has("cats_int64s") && i < count; ++i) numbers.push_back(i);
    Require(std::ssize(numbers) == count, "its strings and integers differ in number");
    return Tensor::FromInts(numbers);
  }

  CategoryMapper(NodeView& node, std::string_view strings_name)
      : strings(Tensor::FromStrings(node.Strings(strings_name))),
        integers(Numbers(node, strings.size())),
        default_string(node.String("default_string", "_Unused")),
        default_integer(node.Int("default_int64", -1)) {}

  DType OutputType(size_t /*output*/, const Operands& in) const override {
    if (in[0].dtype() == DType::kUndefined) return DType::kUndefined;
    return in[0].dtype() == DType::kString ? DType::kInt64 : DType::kString;
  }
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].shape(); }
  void Run(Inputs in, Outputs out) const override {
    const bool from_strings = in[0].dtype() == DType::kString;
    for (int64_t i = 0; i < in[0].count(); ++i) {
      if (const int64_t position = (from_strings ? strings : integers).Find(in[0], i); position >= 0) {
        out[0].SetElement(i, (from_strings ? integers : strings).keys(), position);
      } else {
        from_strings ? out[0].SetInteger(i, default_integer) : out[0].SetText(i, default_string);
      }
    }
  }

  KeyIndex strings;
  KeyIndex integers;
  std::string default_string;
  int64_t default_integer;
};

std::unique_ptr<Operator> ParseCategoryMapper(NodeView& node) {
  return std::make_unique<CategoryMapper>(node, "cats_strings");
}

struct LabelEncoder : Operator {
  static Tensor ReadList(NodeView& node, const std::string& prefix) {
    if (node.Has(prefix + "_tensor")) return node.TensorValue(prefix + "_tensor");
    return node.Has(prefix + "_floats") ? Tensor::FromFloats(node.Floats(prefix + "_floats"))
                                        : ReadLabels(node, prefix + "_int64s", prefix + "_strings");
  }

  explicit LabelEncoder(NodeView& node)
      : keys(ReadList(node, "keys")), values(ReadList(node, "values")), fallback(node.TensorValue("default_tensor")) {
    Require(values.count() == keys.size(), "its keys and values differ in number");
    const std::string text = node.String("default_string", "_Unused");
    const Tensor real = Tensor::Scalar(DType::kFloat32, node.Float("default_float", -0.0F));
    const Tensor integer = Tensor::FromInts(Shape{node.Int("default_int64", -1)});
    if (!fallback.defined())
      fallback = values.dtype() == DType::kString
                     ? Tensor::FromStrings({&text, 1})
                     : (IsFloat(values.dtype()) ? real : integer).ConvertedTo(values.dtype());
    Require(fallback.dtype() == values.dtype() && fallback.count() == 1, "default_tensor must be one {}",
            values.dtype());
  }

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return values.dtype(); }
  void Infer(const Operands& in, Results out) const override {
    keys.RequireComparable(in[0].dtype());
    out[0].shape = in[0].shape();
  }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const int64_t position = keys.Find(in[0], i);
      position < 0 ? out[0].SetElement(i, fallback, 0) : out[0].SetElement(i, values, position);
    }
  }

  KeyIndex keys;
  Tensor values;
  Tensor fallback;
};

std::unique_ptr<Operator> ParseLabelEncoder(NodeView& node) {
  if (node.opset() < 2) return std::make_unique<CategoryMapper>(node, "classes_strings");
  return std::make_unique<LabelEncoder>(node);
}

struct OneHotEncoder : Operator {
  explicit OneHotEncoder(NodeView& node)
      : categories(ReadLabels(node, "cats_int64s", "cats_strings")), allows_unknown(node.Flag("zeros", true)) {}

  void Infer(const Operands& in, Results out) const override {
    categories.RequireComparable(in[0].dtype());
    out[0].shape.emplace(in[0].shape()).emplace_back(categories.size());
  }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const int64_t position = categories.Find(in[0], i);
      Require(position >= 0 || allows_unknown, "element {} is not one of the categories", i);
      for (int64_t c = 0; c < categories.size(); ++c)
        out[0].SetInteger(i * categories.size() + c, c == position ? 1 : 0);
    }
  }

  KeyIndex categories;
  bool allows_unknown;
};

// There is no map type here: the result is the scores as they are, and the session reports the keys of their columns.
struct ZipMap : Operator {
  explicit ZipMap(NodeView& node) : keys(ReadLabels(node, "classlabels_int64s")) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 1, 2);
    Require(!in[0].shape().back().DiffersFrom(keys.count()), "it has {} labels, but the scores are {}", keys.count(),
            in[0].shape());
    out[0].shape = in[0].shape();
  }
  void Run(Inputs in, Outputs out) const override { out[0].CopyFrom(in[0]); }

  Tensor keys;
};

constexpr OpSpec kFeatureRows[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, "TL>T", kAnyType, Parse<ArrayFeatureExtractor>},
    {"ai.onnx.ml.Binarizer", 1, "T>T", kNumbers, Parse<Binarizer>},
    {"ai.onnx.ml.CategoryMapper", 1, "T>X", {DType::kInt64, DType::kString}, ParseCategoryMapper},
    {"ai.onnx.ml.Imputer", 1, "T>T", kNumbers, Parse<Imputer>},
    {"ai.onnx.ml.LabelEncoder", 1, "T>X", kAnyType, ParseLabelEncoder, kTypeMatters},
    {"ai.onnx.ml.Normalizer", 1, "T>F", kNumbers, Parse<Normalizer>},
    {"ai.onnx.ml.OneHotEncoder", 1, "T>F", kAnyType, Parse<OneHotEncoder>},
    {"ai.onnx.ml.Scaler", 1, "T>F", kNumbers, Parse<Scaler>},
    {"ai.onnx.ml.ZipMap", 1, "T>T", {DType::kFloat32}, Parse<ZipMap>},
};

}  // namespace

OpGroup FeatureOps() { return kFeatureRows; }

}  // namespace edgeinfer
