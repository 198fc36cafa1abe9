// Codes of a few bits that are packed into bytes: by Pack and Unpack, and in the block formats of GGUF files.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/float16.h"
#include "base/small_floats.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Each group of codes is one number in base `radix`. The numbers follow one another in a stream of bits.
struct Packing : Operator {
  explicit Packing(NodeView& node) : axis(node.Int("axis", -1)) {
    Require(node.Has("bits") != node.Has("radix"), "it needs either 'bits', or 'radix' and 'group_size'");
    radix = node.Has("bits") ? int64_t{1} << std::min<int64_t>(node.Positive("bits"), 9) : node.Positive("radix");
    if (node.Has("radix")) group = node.Positive("group_size");
    Require(radix >= 2 && radix <= 256, "a code must have from 2 to 256 values");
    int64_t values = 1;
    for (int64_t k = 0; k < group; ++k) values = CheckedMul(values, radix);
    width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(values - 1)));
  }

  Dim WordsFor(const Dim& codes, DType word) const {
    if (!codes.is_number() || word == DType::kUndefined) return {};
    return CeilDiv<int64_t>(CheckedMul(CeilDiv(codes.number(), group), width), StoredBits(word));
  }

  // Calls visit(first code, first word, step) for each row of both.
  template <typename Visit>
  void ForEachRow(const Tensor& codes, const Tensor& words, const Visit& visit) const {
    const size_t along = NormalizeAxis(axis, codes.rank());
    const AxisSplit split = SplitAround(codes.shape(), along, along + 1);
    for (int64_t row = 0; row < split.outer * split.inner; ++row) {
      const int64_t outer = row / split.inner * split.inner;
      visit(outer * split.extent + row % split.inner, outer * words.dim(along) + row % split.inner, split.inner);
    }
  }

  int64_t axis;
  int64_t radix;
  int64_t group = 1;
  int64_t width;  // Of a group, in bits.
};

struct Pack : Packing {
  explicit Pack(NodeView& node)
      : Packing(node), word(node.Has("output_type") ? node.Type("output_type") : DType::kUint8) {
    Require(word == DType::kUint8 || word == DType::kUint32, "output_type must be uint8 or uint32");
  }

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return word; }
  void Infer(const Operands& in, Results out) const override {
    Dim& size = out[0].shape.emplace(in[0].shape())[NormalizeAxis(axis, in[0].rank())];
    size = WordsFor(size, word);
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t count = in[0].dim(NormalizeAxis(axis, in[0].rank()));
    const int64_t word_bits = StoredBits(word);
    std::memset(out[0].bytes(), 0, out[0].byte_span().size());
    ForEachRow(in[0], out[0], [&](int64_t codes, int64_t words, int64_t step) {
      for (int64_t first = 0, bit = 0; first < count; first += group) {
        int64_t number = 0;
        for (int64_t k = std::min(first + group, count); k-- > first;) {
          const int64_t code = in[0].Integer(codes + k * step);
          Require(code < radix, "the code {} is not below {}", code, radix);
          number = number * radix + code;
        }
        for (int64_t k = 0; k < width; ++k, ++bit) {
          const int64_t at = words + bit / word_bits * step;
          out[0].SetInteger(at, out[0].Integer(at) | (number >> k & 1) << bit % word_bits);
        }
      }
    });
  }

  DType word;
};

struct Unpack : Packing {
  using Packing::Packing;

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return DType::kUint8; }
  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "count");
    const std::optional<Dims> count = in[1].Elements();
    Dim& size = out[0].shape.emplace(in[0].shape())[NormalizeAxis(axis, in[0].rank())];
    const Dim codes = count ? (*count)[0] : Dim();
    Require(!size.DiffersFrom(WordsFor(codes, in[0].dtype())), "{} words do not hold exactly {} codes", size, codes);
    size = codes;
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t count = in[1].Integer(0);
    const int64_t word_bits = StoredBits(in[0].dtype());
    ForEachRow(out[0], in[0], [&](int64_t codes, int64_t words, int64_t step) {
      for (int64_t first = 0, bit = 0; first < count; first += group) {
        int64_t number = 0;
        for (int64_t k = 0; k < width; ++k, ++bit)
          number |= (in[0].Integer(words + bit / word_bits * step) >> bit % word_bits & 1) << k;
        for (int64_t k = first; k < std::min(first + group, count); ++k, number /= radix)
          out[0].SetInteger(codes + k * step, number % radix);
      }
    });
  }
};

// One block of a GGUF format. Offsets are in bytes.
struct GgufBlock {
  const uint8_t* bytes;

  float Half(int at) const { return static_cast<float>(Float16ToDouble(bytes[at] | bytes[at + 1] << 8)); }
  int Signed(int at) const { return static_cast<int8_t>(bytes[at]); }
  // Code `j` of an array in which each run of `run` bytes gives the low bits of all its bytes, then the next, and so
  // on.
  int Code(int at, int bits, int run, int j) const {
    const int per_run = run * 8 / bits;
    return bytes[at + j / per_run * run + j % run] >> (j % per_run / run * bits) & ((1 << bits) - 1);
  }
  // Q4_K and Q5_K have eight scales and eight minimums of 6 bits, in twelve bytes.
  float WithSubBlockScale(int j, int code) const {
    const uint8_t* six = bytes + 4 + j / 32;
    const int scale = j < 128 ? six[0] & 63 : (six[4] & 15) | six[-4] >> 6 << 4;
    const int minimum = j < 128 ? six[4] & 63 : six[4] >> 4 | six[0] >> 6 << 4;
    return Scaled(0, scale) * static_cast<float>(code) - Scaled(2, minimum);
  }
  float Scaled(int at, int code) const { return Half(at) * static_cast<float>(code); }
};

constexpr std::array<float, 16> kNonLinearLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                    1,    13,   25,  38,  53,  69,  89,  113};

float FourBitFloat(int code) { return static_cast<float>(SmallFloatToDouble(DType::kFloat4E2m1, code)) + 0.0F; }

// Five base-3 digits to a byte, as a fraction of 256, in runs of 32, 16 and 4 bytes.
float TernaryElement(GgufBlock b, int j) {
  const auto [first, at, run] = j < 160   ? std::array{0, 0, 32}
                                : j < 240 ? std::array{160, 32, 16}
                                          : std::array{240, 48, 4};
  uint8_t fraction = b.bytes[at + (j - first) % run];
  for (int digit = 0; digit < (j - first) / run; ++digit) fraction *= 3;
  return b.Scaled(52, fraction * 3 / 256 - 1);
}

struct GgufFormat {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  float (*element)(GgufBlock block, int j);
};

// The formats that need a large codebook (IQ1, IQ2 and IQ3) are left out.
constexpr GgufFormat kGgufFormats[] = {
    {"gguf:q1_0", 128, 18, [](GgufBlock b, int j) { return b.Scaled(0, 2 * b.Code(2, 1, 1, j) - 1); }},
    {"gguf:q2_0", 64, 18, [](GgufBlock b, int j) { return b.Scaled(0, b.Code(2, 2, 1, j) - 1); }},
    {"gguf:q4_0", 32, 18, [](GgufBlock b, int j) { return b.Scaled(0, b.Code(2, 4, 16, j) - 8); }},
    {"gguf:q4_1", 32, 20, [](GgufBlock b, int j) { return b.Scaled(0, b.Code(4, 4, 16, j)) + b.Half(2); }},
    {"gguf:q5_0", 32, 22,
     [](GgufBlock b, int j) { return b.Scaled(0, b.Code(6, 4, 16, j) + 16 * b.Code(2, 1, 1, j) - 16); }},
    {"gguf:q5_1", 32, 24,
     [](GgufBlock b, int j) { return b.Scaled(0, b.Code(8, 4, 16, j) + 16 * b.Code(4, 1, 1, j)) + b.Half(2); }},
    {"gguf:q8_0", 32, 34, [](GgufBlock b, int j) { return b.Scaled(0, b.Signed(2 + j)); }},
    {"gguf:q8_1", 32, 36, [](GgufBlock b, int j) { return b.Scaled(0, b.Signed(4 + j)); }},
    {"gguf:q2_k", 256, 84,
     [](GgufBlock b, int j) {
       return b.Scaled(80, b.bytes[j / 16] & 15) * static_cast<float>(b.Code(16, 2, 32, j)) -
              b.Scaled(82, b.bytes[j / 16] >> 4);
     }},
    {"gguf:q3_k", 256, 110,
     [](GgufBlock b, int j) {
       return b.Scaled(108, b.Code(96, 4, 8, j / 16) + 16 * b.Code(104, 2, 4, j / 16) - 32) *
              static_cast<float>(b.Code(32, 2, 32, j) + 4 * b.Code(0, 1, 32, j) - 4);
     }},
    {"gguf:q4_k", 256, 144, [](GgufBlock b, int j) { return b.WithSubBlockScale(j, b.Code(16, 4, 32, j)); }},
    {"gguf:q5_k", 256, 176,
     [](GgufBlock b, int j) { return b.WithSubBlockScale(j, b.Code(48, 4, 32, j) + 16 * b.Code(16, 1, 32, j)); }},
    {"gguf:q6_k", 256, 210,
     [](GgufBlock b, int j) {
       return b.Scaled(208, b.Signed(192 + j / 16)) *
              static_cast<float>(b.Code(0, 4, 64, j) + 16 * b.Code(128, 2, 32, j) - 32);
     }},
    {"gguf:q8_k", 256, 292,
     [](GgufBlock b, int j) {
       float scale = 0;
       std::memcpy(&scale, b.bytes, sizeof scale);
       return scale * static_cast<float>(b.Signed(4 + j));
     }},
    {"gguf:iq4_nl", 32, 18, [](GgufBlock b, int j) { return b.Half(0) * kNonLinearLevels[b.Code(2, 4, 16, j)]; }},
    {"gguf:iq4_xs", 256, 136,
     [](GgufBlock b, int j) {
       return b.Scaled(0, b.Code(4, 4, 1, j / 32) + 16 * b.Code(2, 2, 1, j / 32) - 32) *
              kNonLinearLevels[b.Code(8, 4, 16, j)];
     }},
    {"gguf:tq1_0", 256, 54, TernaryElement},
    {"gguf:tq2_0", 256, 66, [](GgufBlock b, int j) { return b.Scaled(64, b.Code(0, 2, 32, j) - 1); }},
    {"gguf:mxfp4", 32, 17,
     [](GgufBlock b, int j) { return std::ldexp(FourBitFloat(b.Code(1, 4, 16, j)), b.bytes[0] - 127); }},
    {"gguf:nvfp4", 64, 36,
     [](GgufBlock b, int j) {
       // The scale is a float8e4m3 without a sign. Only the byte 0x7f stands for no number, and it counts as 0.
       const int code = b.bytes[j / 16];
       const double scale = code == 0xff   ? 480
                            : code == 0x7f ? 0
                                           : SmallFloatToDouble(DType::kFloat8E4m3fn, code & 0x7f);
       return static_cast<float>(scale) * FourBitFloat(b.Code(4, 4, 8, j));
     }},
};

struct DequantizePacked : Operator {
  explicit DequantizePacked(NodeView& node)
      : shape(node.Ints("shape")), dtype(node.Has("output_dtype") ? node.Type("output_dtype") : DType::kFloat32) {
    const std::string name = node.String("format");
    format = std::ranges::find(kGgufFormats, name, &GgufFormat::name);
    Require(format != std::end(kGgufFormats), "the format '{}' is not supported; quantize to gguf:q4_0 or gguf:q4_k",
            name);
    Require(IsFloat(dtype), "output_dtype must be a float type");
    Require(!shape.empty() && shape.back() % format->elements == 0, "the shape {} does not end in whole blocks of {}",
            shape, format->elements);
  }

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override { return dtype; }
  void Infer(const Operands& in, Results out) const override {
    in.RequireShape(0, "the packed data", {CheckedMul(ElementCount(shape) / format->elements, format->bytes)});
    out[0].shape = ToDims(shape);
  }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < out[0].count(); ++i) {
      const GgufBlock block{in[0].data<uint8_t>() + i / format->elements * format->bytes};
      out[0].SetReal(i, format->element(block, static_cast<int>(i % format->elements)));
    }
  }

  Shape shape;
  DType dtype;
  const GgufFormat* format;
};

constexpr OpSpec kPackingRows[] = {
    {"DequantizePacked", 29, "T>X", {DType::kUint8}, Parse<DequantizePacked>},
    {"Pack", 29, "T>X", {DType::kUint8}, Parse<Pack>},
    {"Unpack", 29, "TL>X", {DType::kUint8, DType::kUint32}, Parse<Unpack>},
};

}  // namespace

OpGroup PackingOps() { return kPackingRows; }

}  // namespace edgeinfer
