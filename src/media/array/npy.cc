#include "media/array/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>
#include <vector>

#include "base/checked.h"
#include "base/text.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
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

// A byte that is not valid UTF-8 stands for itself.
std::u32string CodePoints(std::string_view text) {
  std::u32string points;
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    const int length = std::countl_one(lead);
    char32_t point = lead;
    if (length >= 2 && length <= 4 && i + static_cast<size_t>(length) - 1 <= text.size()) {
      point &= 0x7fU >> length;
      for (int k = 1; k < length; ++k) point = point << 6 | (static_cast<unsigned char>(text[i++]) & 0x3fU);
    }
    points += std::min(point, U'\U0010ffff');
  }
  return points;
}

std::string WithHeader(const std::string& type, const Shape& shape, ByteSpan payload) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                   Join(shape, ", "), shape.size() == 1 ? "," : "");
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
    width = std::max(width, items.emplace_back(CodePoints(tensor.Text(i))).size());
  std::u32string all;
  for (const std::u32string& item : items) all.append(item).append(width - item.size(), U'\0');
  return WithHeader(fmt::format("U{}", width), tensor.shape(), std::as_bytes(std::span(all)));
}

}  // namespace

bool IsNpy(ByteSpan bytes) { return AsText(bytes).starts_with(kMagic); }

Tensor DecodeNpy(ByteSpan bytes) {
  constexpr const char* kTruncated = "the .npy file is truncated; save or copy it again";
  Require(IsNpy(bytes) && bytes.size() >= 12, "{}", IsNpy(bytes) ? kTruncated : "it is not a .npy file");
  const size_t length_bytes = bytes[kMagic.size()] == std::byte{1} ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_bytes);
  bytes = bytes.subspan(8 + length_bytes);
  Require(length <= bytes.size(), "{}", kTruncated);
  const std::string_view header = AsText(bytes.first(length));
  bytes = bytes.subspan(length);

  std::string_view type = Field(header, "descr").substr(1);
  type = type.substr(0, type.find_first_of("'\""));
  const auto* code = std::find_if(std::begin(kCodes), std::end(kCodes),
                                  [&](const auto& entry) { return type.size() == 3 && type.ends_with(entry.first); });
  Require(code != std::end(kCodes), "its element type '{}' is not supported; save it as floats, integers or booleans",
          type);
  const Tensor layout(code->second, ParseShape(Field(header, "shape")), nullptr);
  Require(layout.byte_count() <= std::ssize(bytes), "{}", kTruncated);

  Tensor tensor(layout.dtype(), layout.shape());
  std::copy_n(bytes.begin(), tensor.byte_span().size(), tensor.bytes());
  for (size_t at = 0; type[0] == '>' && at < tensor.byte_span().size(); at += tensor.element_size()) {
    std::reverse(tensor.bytes() + at, tensor.bytes() + at + tensor.element_size());
  }
  return Field(header, "fortran_order").starts_with("True") ? FromFortranOrder(tensor) : tensor;
}

std::string EncodeNpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return EncodeStrings(tensor);
  for (const auto& [code, dtype] : kCodes) {
    if (dtype == tensor.dtype()) return WithHeader(std::string(code), tensor.shape(), tensor.byte_span());
  }
  Require(kArithmetic.contains(tensor.dtype()), "NumPy has no type for {}", tensor.dtype());
  return EncodeNpy(tensor.ConvertedTo(IsFloat(tensor.dtype()) ? DType::kFloat32 : DType::kInt8));
}

}  // namespace edgeinfer
