// Fourier transforms, window functions and the mel filter bank.
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/element_walk.h"
#include "ops/signal/fourier.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

using Complex = Fourier::Complex;
constexpr double kTurn = 2 * std::numbers::pi;

// Reads and writes tensors whose last axis holds a real part, and perhaps an imaginary one.
Complex ReadComplex(const Reals& x, bool is_real, int64_t i) {
  return is_real ? x[i] : Complex(x[2 * i], x[2 * i + 1]);
}

void WriteComplex(Tensor& y, int64_t i, Complex value) {
  StoreReal(y, i * y.shape().back(), value.real());
  if (y.shape().back() == 2) StoreReal(y, 2 * i + 1, value.imag());
}

void RequireRealOrComplex(const Operands& in) {
  const Dim& parts = in[0].shape().back();
  Require(!parts.DiffersFrom(1) || !parts.DiffersFrom(2), "the last axis of {} must be 1 (real) or 2 (complex)",
          in[0].shape());
}

// Unknown until its value is.
Dim PositiveScalar(const Operands& in, size_t i, std::string_view role) {
  in.RequireScalar(i, role);
  if (in[i].value == nullptr) return {};
  Require(in[i].value->Integer(0) > 0, "{} must be positive, but is {}", role, in[i].value->Integer(0));
  return in[i].value->Integer(0);
}

Dim OneSided(const Dim& length) { return length.is_number() ? length.number() / 2 + 1 : Dim(); }

struct Dft : OperatorWith<Fourier> {
  explicit Dft(NodeView& node)
      : inverse(node.Flag("inverse")),
        one_sided(node.Flag("onesided")),
        default_axis(node.opset() < 20 ? node.Int("axis", 1) : -2) {}

  static size_t SignalAxis(int64_t axis, size_t rank) {
    Require(NormalizeAxis(axis, rank) + 1 < rank, "axis {} holds the real and imaginary parts", axis);
    return NormalizeAxis(axis, rank);
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, kMaxRank);
    in.RequireScalar(2, "axis");
    RequireRealOrComplex(in);
    Dims& shape = out[0].shape.emplace(in[0].rank());
    if (in.has(2) && in[2].value == nullptr) return;
    shape = in[0].shape();
    Dim& size = shape[SignalAxis(in.has(2) ? in[2].value->Integer(0) : default_axis, shape.size())];
    size = in.has(1) ? PositiveScalar(in, 1, "dft_length") : inverse && one_sided ? (size - 1) * 2 : size;
    Require(!(size == 0), "the signal is empty");
    if (one_sided && !inverse) size = OneSided(size);
    shape.back() = inverse && one_sided ? 1 : 2;
  }

  void RunWith(Inputs in, Outputs out, Fourier& fourier) const override {
    const size_t axis = SignalAxis(in.has(2) ? in[2].Integer(0) : default_axis, in[0].rank());
    Shape lines = in[0].shape();
    lines.pop_back();
    const AxisSplit split = SplitAround(lines, axis, axis + 1);
    const int64_t bins = out[0].dim(axis);
    const int64_t length = one_sided && !inverse ? (in.has(1) ? in[1].Integer(0) : split.extent) : bins;
    const Reals signal(in[0]);
    const bool is_real = in[0].shape().back() == 1;
    const bool mirrors = one_sided && inverse;
    const double gain = inverse ? 1 / static_cast<double>(length) : 1;
    for (int64_t line = 0; line < split.outer * split.inner; ++line) {
      const auto position = [outer = line / split.inner, inner = line % split.inner, &split](
                                int64_t k, int64_t extent) { return (outer * extent + k) * split.inner + inner; };
      Complex* x = fourier.Start(length, inverse, is_real && !inverse).data();
      for (int64_t k = 0; k < std::min(split.extent, mirrors ? length / 2 + 1 : length); ++k) {
        x[k] = ReadComplex(signal, is_real, position(k, split.extent));
        if (mirrors && k > 0 && 2 * k < length) x[length - k] = std::conj(x[k]);
      }
      const Complex* y = fourier.Transform().data();
      for (int64_t k = 0; k < bins; ++k) WriteComplex(out[0], position(k, bins), y[k] * gain);
    }
  }

  bool inverse;
  bool one_sided;
  int64_t default_axis;
};

// Inputs: signal, frame step, window, frame length.
struct Stft : OperatorWith<Fourier> {
  explicit Stft(NodeView& node) : one_sided(node.Flag("onesided", true)) {
    Require(node.has_input(2) || node.has_input(3), "it needs a window or a frame_length");
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the signal", 2, 3);
    if (in[0].rank() == 3) RequireRealOrComplex(in);
    const Dim step = PositiveScalar(in, 1, "frame_step");
    const Dim length = in.has(3) ? PositiveScalar(in, 3, "frame_length") : in[2].count();
    in.RequireShape(2, "the window", {length});
    const Dim spare = in[0].dim(1) - length;
    Require(!(length == 0) && (!spare.is_number() || spare.number() >= 0), "a frame of {} does not fit the signal {}",
            length, in[0].shape());
    out[0].shape =
        Dims{in[0].dim(0), spare.is_number() && step.is_number() ? spare.number() / step.number() + 1 : Dim(),
             one_sided ? OneSided(length) : length, 2};
  }

  void RunWith(Inputs in, Outputs out, Fourier& fourier) const override {
    const int64_t length = in.has(3) ? in[3].Integer(0) : in[2].count();
    const int64_t bins = out[0].dim(2);
    const Reals signal(in[0]);
    const Reals window(in[in.has(2) ? 2 : 0]);
    const bool is_real = in[0].rank() == 2 || in[0].shape().back() == 1;
    // PyTorch gives a negative first bin the phase pi, but its export of atan2 gives -pi if the imaginary part is just
    // 0. At these lengths ONNX Runtime's rounding leaves that part positive, and published vocoders rely on it.
    constexpr double kTrace = 0x1p-40;
    const bool leaves_trace = is_real && !std::has_single_bit(static_cast<uint64_t>(length));
    ForEachIndex({out[0].dim(0), out[0].dim(1)}, [&](const Shape& index, int64_t frame) {
      const int64_t first = index[0] * in[0].dim(1) + index[1] * in[1].Integer(0);
      Complex* x = fourier.Start(length, /*inverse=*/false, is_real).data();
      for (int64_t k = 0; k < length; ++k) x[k] = ReadComplex(signal, is_real, first + k) * (in.has(2) ? window[k] : 1);
      const Complex* y = fourier.Transform().data();
      for (int64_t k = 0; k < bins; ++k) WriteComplex(out[0], frame * bins + k, y[k]);
      if (leaves_trace && y[0].real() < 0) WriteComplex(out[0], frame * bins, {y[0].real(), -kTrace * y[0].real()});
    });
  }

  bool one_sided;
};

struct TypedGenerator : Operator {
  explicit TypedGenerator(NodeView& node) : dtype(node.Type("output_datatype")) {}
  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override {
    return dtype != DType::kUndefined ? dtype : DType::kFloat32;
  }

  DType dtype;
};

enum WindowKind { kHann, kHamming, kBlackman };

struct CosineWindow : TypedGenerator {
  CosineWindow(NodeView& node, WindowKind window) : TypedGenerator(node), periodic(node.Flag("periodic", true)) {
    if (window == kBlackman) weights = {0.42, 0.5, 0.08};
    if (window == kHamming) weights = {25.0 / 46, 21.0 / 46, 0};
    if (window == kHamming && node.opset() >= 29) weights = {node.Float("alpha", 0.54F), node.Float("beta", 0.46F), 0};
  }

  void Infer(const Operands& in, Results out) const override { out[0].shape = Dims{PositiveScalar(in, 0, "size")}; }
  void Run(Inputs /*in*/, Outputs out) const override {
    for (int64_t i = 0; i < out[0].count(); ++i) {
      const double angle = kTurn * static_cast<double>(i) / static_cast<double>(out[0].count() - (periodic ? 0 : 1));
      out[0].SetReal(i, weights[0] - weights[1] * std::cos(angle) + weights[2] * std::cos(2 * angle));
    }
  }

  std::array<double, 3> weights = {0.5, 0.5, 0};  // Hann's.
  bool periodic;
};

// Inputs: mel bins, DFT length, sample rate, lower edge, upper edge.
struct MelWeightMatrix : TypedGenerator {
  using TypedGenerator::TypedGenerator;

  void Infer(const Operands& in, Results out) const override {
    PositiveScalar(in, 2, "sample_rate");
    in.RequireScalar(3, "lower_edge_hertz");
    in.RequireScalar(4, "upper_edge_hertz");
    out[0].shape = Dims{OneSided(PositiveScalar(in, 1, "dft_length")), PositiveScalar(in, 0, "num_mel_bins")};
  }

  void Run(Inputs in, Outputs out) const override {
    const auto mel = [&](size_t i) { return std::log10(1 + in[i].Real(0) / 700); };
    const auto edge = [&](int64_t k) {
      const double hertz =
          700 * (std::pow(10, mel(3) + static_cast<double>(k) * (mel(4) - mel(3)) / (in[0].Real(0) + 2)) - 1);
      return std::floor((in[1].Real(0) + 1) * hertz / in[2].Real(0));
    };
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      const auto bin = static_cast<double>(index[0]);
      const double centre = edge(index[1] + 1);
      const double foot = edge(index[1] + (bin < centre ? 0 : 2));
      out[0].SetReal(i, bin == centre ? 1 : foot == centre ? 0 : std::max(0.0, (bin - foot) / (centre - foot)));
    });
  }
};

constexpr OpSpec kSignalRows[] = {
    {"BlackmanWindow", 17, "I>X", kIntegers, Parse<CosineWindow, kBlackman>},
    {"DFT", 17, "Til>T", kFloats, Parse<Dft>},
    {"HammingWindow", 17, "I>X", kIntegers, Parse<CosineWindow, kHamming>},
    {"HannWindow", 17, "I>X", kIntegers, Parse<CosineWindow, kHann>},
    {"MelWeightMatrix", 17, "IIITT>X", kFloats, Parse<MelWeightMatrix>},
    {"STFT", 17, "TIti>T", kFloats, Parse<Stft>},
};

}  // namespace

OpGroup SignalOps() { return kSignalRows; }

}  // namespace edgeinfer
