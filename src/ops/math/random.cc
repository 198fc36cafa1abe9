// A session has a generator for each such node, seeded by the node's 'seed' or else by the system, and draws anew on
// every run.
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

using Generator = std::optional<std::mt19937>;  // Seeded by its first draw.

class RandomOperator : public OperatorWith<Generator> {
 protected:
  void SetSeed(uint32_t seed) { seed_ = seed; }
  void ReadSeed(NodeView& node) {
    if (node.Has("seed")) SetSeed(std::bit_cast<uint32_t>(node.Float("seed")));
  }

  // In [0, 1). The standard distributions differ between libraries, so this is NumPy's way, cut to 24 bits so that
  // float32 cannot round it up to 1.
  double Uniform(Generator& engine) const {
    if (!engine) engine.emplace(seed_ ? *seed_ : std::random_device()());
    const auto bits = static_cast<uint32_t>((*engine)());
    engine->discard(1);
    return (bits >> 8) * 0x1p-24;
  }
  double Normal(Generator& engine) const {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform(engine)));
    return radius * std::cos(2 * std::numbers::pi * Uniform(engine));
  }

 private:
  std::optional<uint32_t> seed_;
};

enum Distribution { kUniform, kNormal, kBernoulli };

// The shape and default type come from the input where there is one.
struct RandomFill : RandomOperator {
  RandomFill(NodeView& node, Distribution kind) : distribution(kind), dtype(node.Type("dtype")) {
    ReadSeed(node);
    if (!node.has_input(0)) {
      Require(node.Has("shape"), "the required attribute 'shape' is missing");
      shape = Shape(node.Ints("shape"));
    }
    if (kind == kBernoulli) return;
    offset = node.Float(kind == kNormal ? "mean" : "low", 0.0F);
    scale = kind == kNormal ? node.Float("scale", 1.0F) : node.Float("high", 1.0F) - offset;
  }

  DType OutputType(size_t /*output*/, const Operands& in) const override {
    return dtype != DType::kUndefined ? dtype : in.has(0) ? in[0].dtype() : DType::kFloat32;
  }
  void Infer(const Operands& in, Results out) const override {
    out[0].shape = in.has(0) ? in[0].shape() : ToDims(shape);
  }
  void RunWith(Inputs in, Outputs out, Generator& engine) const override {
    for (int64_t i = 0; i < out[0].count(); ++i) {
      const double draw = distribution == kNormal ? Normal(engine) : Uniform(engine);
      out[0].SetReal(i, distribution == kBernoulli ? (draw < in[0].Real(i) ? 1 : 0) : offset + scale * draw);
    }
  }

  Distribution distribution;
  DType dtype;
  Shape shape;
  double offset = 0;
  double scale = 1;
};

struct Multinomial : RandomOperator {
  explicit Multinomial(NodeView& node) : dtype(node.Type("dtype")), samples(node.Positive("sample_size", 1)) {
    ReadSeed(node);
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, 2);
    Require(!(in[0].dim(1) == 0), "there are no classes to draw from");
    out[0] = {dtype != DType::kUndefined ? dtype : DType::kInt32, Dims{in[0].dim(0), samples}};
  }

  // The class with the largest log-probability plus Gumbel noise is a draw from the distribution.
  void RunWith(Inputs in, Outputs out, Generator& engine) const override {
    const int64_t classes = in[0].dim(1);
    for (int64_t i = 0; i < out[0].count(); ++i) {
      double best = 0;
      for (int64_t c = 0; c < classes; ++c) {
        const double score = in[0].Real(i / samples * classes + c) - std::log(-std::log(Uniform(engine)));
        if (c > 0 && !(score > best)) continue;
        best = score;
        out[0].SetInteger(i, c);
      }
    }
  }

  DType dtype;
  int64_t samples;
};

struct Dropout : RandomOperator {
  explicit Dropout(NodeView& node) : mask_is_bool(node.opset() >= 10) {
    if (node.Has("seed")) SetSeed(static_cast<uint32_t>(node.Int("seed")));
    node.Ignore({"ratio", "is_test"});  // Before opset 12 there was no training mode.
  }

  DType OutputType(size_t /*output*/, const Operands& in) const override {
    return mask_is_bool ? DType::kBool : in[0].dtype();
  }
  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "ratio");
    in.RequireScalar(2, "training_mode");
    out[0].shape = out[1].shape = in[0].shape();
  }

  void RunWith(Inputs in, Outputs out, Generator& engine) const override {
    const bool training = in.has(2) && in[2].Integer(0) != 0;
    const double ratio = !training ? 0 : in.has(1) ? in[1].Real(0) : 0.5;
    Require(ratio >= 0 && ratio < 1, "ratio {} is not in [0, 1)", ratio);
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const bool kept = ratio == 0 || Uniform(engine) >= ratio;
      out[0].SetReal(i, kept ? in[0].Real(i) / (1 - ratio) : 0);
      if (out.has(1)) out[1].SetInteger(i, kept ? 1 : 0);
    }
  }

  bool mask_is_bool;
};

constexpr OpSpec kRandomRows[] = {
    {"Bernoulli", 15, "T>X", kFloats, Parse<RandomFill, kBernoulli>, kRandom | kTypeMatters},
    {"Dropout", 6, "Trb>Tx", kFloats, Parse<Dropout>, kRandom},
    {"Multinomial", 7, "T>X", kFloats, Parse<Multinomial>, kRandom},
    {"RandomNormal", 1, ">X", kFloats, Parse<RandomFill, kNormal>, kRandom},
    {"RandomNormalLike", 1, "T>X", kArithmetic, Parse<RandomFill, kNormal>, kRandom | kTypeMatters},
    {"RandomUniform", 1, ">X", kFloats, Parse<RandomFill, kUniform>, kRandom},
    {"RandomUniformLike", 1, "T>X", kArithmetic, Parse<RandomFill, kUniform>, kRandom | kTypeMatters},
};

}  // namespace

OpGroup RandomOps() { return kRandomRows; }

}  // namespace edgeinfer
