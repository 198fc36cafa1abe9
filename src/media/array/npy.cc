#include "media/array/npy.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>
#include <vector>

#include "base/checked.h"
#include "base/parse.h"
#include "base/text.h"
#include "media/byte_order.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr const char* kTruncatedNpy = "the .npy file is truncated; save or copy it again";
constexpr std::pair<std::string_view, DType> kCodes[] = {
    {"f2", DType::kFloat16}, {"f4", DType::kFloat32}, {"f8", DType::kFloat64}, {"i1", DType::kInt8},
    {"i2", DType::kInt16},   {"i4", DType::kInt32},   {"i8", DType::kInt64},   {"u1", DType::kUint8},
    {"u2", DType::kUint16},  {"u4", DType::kUint32},  {"u8", DType::kUint64},  {"b1", DType::kBool}};

// The header is a Python dictionary. Returns the text that follows "'key':".
std::string_view Field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  Require(start != std::string_view::npos, "the .npy header has no '{}'", key);
  return header.substr(start);
}

Shape ParseShape(std::string_view text) {
  Require(text.starts_with('(') && text.find(')') != std::string_view::npos, "the .npy header's shape is malformed");
  text = text.substr(1, text.find(')') - 1);
  Shape shape;
  for (size_t at = 0; (at = text.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), size);
    Require(error == std::errc(), "the .npy header's shape is malformed");
    shape.push_back(size);
    at = static_cast<size_t>(end - text.data());
  }
  return shape;
}

Tensor FromFortranOrder(const Tensor& stored) {
  Tensor result(stored.dtype(), stored.shape());
  Shape strides(stored.rank(), 1);
  for (size_t axis = 1; axis < stored.rank(); ++axis) strides[axis] = strides[axis - 1] * stored.dim(axis - 1);
  Shape index(stored.rank(), 0);
  for (int64_t i = 0; i < stored.count(); ++i, NextIndex(index, stored.shape()))
    result.SetElement(i, stored, OffsetOf(index, strides));
  return result;
}

// Each string has `width` characters, padded with zeros: bytes for the type 'S', or else UTF-32.
Tensor DecodeStrings(ByteSpan payload, const Shape& shape, size_t width, bool is_utf32, bool is_big_endian) {
  Tensor tensor(DType::kString, shape);
  const size_t unit = is_utf32 ? sizeof(char32_t) : 1;
  for (int64_t i = 0; i < tensor.count(); ++i, payload = payload.subspan(width * unit)) {
    std::string text(is_utf32 ? "" : AsText(payload.first(width)));
    for (size_t k = 0; is_utf32 && k < width; ++k) {
      const uint32_t point =
          ReadUnsigned(payload, k * unit, unit, is_big_endian ? ByteOrder::kBig : ByteOrder::kLittle);
      try {
        utf8::append(point, text);
      } catch (const utf8::invalid_code_point&) {
        Fail("string {} holds U+{:X}, which is no character", i, point);
      }
    }
    text.resize(text.find_last_not_of('\0') + 1);
    tensor.SetText(i, text);
  }
  return tensor;
}

// `type` is NumPy's, such as "<f4" or "<U12".
Tensor DecodeElements(ByteSpan payload, std::string_view type, const Shape& shape) {
  const bool is_big_endian = type.starts_with('>');
  const std::string_view code = type.substr(std::min<size_t>(1, type.size()));
  if (code.starts_with('U') || code.starts_with('S')) {
    const std::optional<uint32_t> width = ParseNumber<uint32_t>(code.substr(1));
    Require(width.has_value(), "the .npy header's type '{}' is malformed", type);
    const int64_t item_bytes = int64_t{*width} * (code[0] == 'U' ? 4 : 1);
    Require(CheckedMul(ElementCount(shape), item_bytes) <= std::ssize(payload), "{}", kTruncatedNpy);
    return DecodeStrings(payload, shape, *width, code[0] == 'U', is_big_endian);
  }
  Require(code != "O", "it holds pickled Python objects; for strings, save array.astype(str)");
  const auto* known =
      std::find_if(std::begin(kCodes), std::end(kCodes), [&](const auto& entry) { return entry.first == code; });
  Require(known != std::end(kCodes),
          "its element type '{}' is not supported; save it as floats, integers, booleans or strings", type);
  Require(Tensor(known->second, shape, nullptr).byte_count() <= std::ssize(payload), "{}", kTruncatedNpy);

  Tensor tensor(known->second, shape);
  std::copy_n(payload.begin(), tensor.byte_span().size(), tensor.bytes());
  for (size_t at = 0; is_big_endian && at < tensor.byte_span().size(); at += tensor.element_size())
    std::reverse(tensor.bytes() + at, tensor.bytes() + at + tensor.element_size());
  return tensor;
}

std::string WithHeader(const std::string& type, const Shape& shape, ByteSpan payload) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                   Join(shape, ", "), shape.size() == 1 ? "," : "");
  // As NumPy does, it leaves room for the first axis to grow.
  constexpr size_t kMostDigits = 21;
  if (!shape.empty()) header.append(kMostDigits - std::to_string(shape[0]).size(), ' ');
  constexpr size_t kPreamble = 10;
  header.resize(RoundUp<size_t>(kPreamble + header.size() + 1, 64) - kPreamble - 1, ' ');
  header += '\n';
  std::string bytes(kMagic);
  bytes += {'\x01', '\x00', static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  return bytes.append(header).append(AsText(payload));
}

std::string EncodeStrings(const Tensor& tensor) {
  std::vector<std::u32string> items;
  size_t width = 1;
  for (int64_t i = 0; i < tensor.count(); ++i)
    width = std::max(width, items.emplace_back(utf8::utf8to32(utf8::replace_invalid(tensor.Text(i)))).size());
  std::u32string all;
  for (const std::u32string& item : items) all.append(item).append(width - item.size(), U'\0');
  return WithHeader(fmt::format("U{}", width), tensor.shape(), std::as_bytes(std::span(all)));
}

}  // namespace

bool IsNpy(ByteSpan bytes) { return AsText(bytes).starts_with(kMagic); }

NpyLayout::NpyLayout(ByteSpan bytes) {
  Require(IsNpy(bytes) && bytes.size() >= 12, "{}", IsNpy(bytes) ? kTruncatedNpy : "it is not a .npy file");
  const size_t length_bytes = bytes[kMagic.size()] == std::byte{1} ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_bytes);
  bytes = bytes.subspan(8 + length_bytes);
  Require(length <= bytes.size(), "{}", kTruncatedNpy);
  const std::string_view header = AsText(bytes.first(length));
  header_bytes = 8 + length_bytes + length;
  const std::string_view quoted = Field(header, "descr").substr(1);
  type = quoted.substr(0, quoted.find_first_of("'\""));
  shape = ParseShape(Field(header, "shape"));
  fortran_order = Field(header, "fortran_order").starts_with("True");
}

int64_t NpyLayout::RowBytes() const {
  if (fortran_order || shape.empty()) return 0;
  for (const auto& [code, dtype] : kCodes) {
    if (type.size() == code.size() + 1 && type.ends_with(code))
      return CheckedMul(ElementCount(std::span(shape).subspan(1)), static_cast<int64_t>(ElementSize(dtype)));
  }
  return 0;
}

Tensor NpyLayout::DecodeRows(ByteSpan payload) const {
  Shape rows = shape;
  rows[0] = std::ssize(payload) / RowBytes();
  return DecodeElements(payload, type, rows);
}

Tensor DecodeNpy(ByteSpan bytes) {
  const NpyLayout layout(bytes);
  const Tensor tensor = DecodeElements(bytes.subspan(layout.header_bytes), layout.type, layout.shape);
  return layout.fortran_order ? FromFortranOrder(tensor) : tensor;
}

std::optional<std::string> NpyHeader(DType dtype, const Shape& shape) {
  for (const auto& [code, known] : kCodes) {
    if (known == dtype) return WithHeader(std::string(code), shape, {});
  }
  return std::nullopt;
}

std::string EncodeNpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return EncodeStrings(tensor);
  if (std::optional<std::string> file = NpyHeader(tensor.dtype(), tensor.shape()))
    return std::move(file->append(AsText(tensor.byte_span())));
  Require(kAnyType.contains(tensor.dtype()), "NumPy has no type for {}", tensor.dtype());
  return EncodeNpy(tensor.ConvertedTo(kSubByteIntegers.contains(tensor.dtype()) ? DType::kInt8 : DType::kFloat32));
}

}  // namespace edgeinfer
