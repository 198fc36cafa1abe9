#include "onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

namespace edgeinfer {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

namespace {

constexpr const char* kDamaged = "it is not an ONNX file, or it is damaged; download or export it again";
constexpr int kLongestHeader = 20;  // A tag, and a length or a number.
constexpr int64_t kScannedAtOnce = 512;

// A field that has a length, which follows its tag at `start`.
struct SizedField {
  int64_t start;
  WireField field;
};

// The first such field in [start, end). Numbers are passed over a block at a time: an attribute may list millions.
std::optional<SizedField> NextSizedField(SourceReader& reader, int64_t start, int64_t end) {
  while (start < end) {
    const ByteSpan block = reader.View({start, std::min(kScannedAtOnce, end - start)});
    const auto size = static_cast<int>(block.size());
    const int last_tag = start + size == end ? size : size - kLongestHeader;
    CodedInputStream stream(reinterpret_cast<const uint8_t*>(block.data()), size);
    while (stream.CurrentPosition() < last_tag) {
      const int64_t tag_start = start + stream.CurrentPosition();
      const uint32_t tag = stream.ReadTag();
      if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
        Require(tag != 0 && WireFormatLite::SkipField(&stream, tag), "{}", kDamaged);
        continue;
      }
      int length = 0;
      Require(stream.ReadVarintSizeAsInt(&length), "{}", kDamaged);
      const ByteRange content{start + stream.CurrentPosition(), length};
      const int64_t missing = content.offset + content.size - end;
      Require(missing <= 0, "it is truncated: at least {} bytes are missing; download or copy it again", missing);
      return SizedField{tag_start, {WireFormatLite::GetTagFieldNumber(tag), content}};
    }
    start += stream.CurrentPosition();
  }
  return std::nullopt;
}

}  // namespace

std::vector<WireField> ParseExcept(SourceReader& reader, ByteRange bytes, std::initializer_list<int> held,
                                   google::protobuf::MessageLite& rest) {
  Require(bytes.size <= std::numeric_limits<int>::max(),
          "it is over protobuf's limit of 2 GB; export it with external data");
  std::vector<WireField> fields;
  std::string others;
  int64_t copied_to = bytes.offset;
  const auto copy_up_to = [&](int64_t offset) {
    if (offset == copied_to) return;
    const size_t before = others.size();
    others.resize(before + static_cast<size_t>(offset - copied_to));
    reader.Copy(copied_to, std::as_writable_bytes(std::span(others).subspan(before)));
  };
  const int64_t end = bytes.offset + bytes.size;
  int64_t position = bytes.offset;
  while (const std::optional<SizedField> next = NextSizedField(reader, position, end)) {
    position = next->field.bytes.offset + next->field.bytes.size;
    if (std::find(held.begin(), held.end(), next->field.number) == held.end()) continue;
    fields.push_back(next->field);
    copy_up_to(next->start);
    copied_to = position;
  }
  copy_up_to(end);
  Require(rest.ParseFromString(others), "{}", kDamaged);
  return fields;
}

WireMessage::WireMessage(std::string serialized_fields) { Append(std::move(serialized_fields)); }

WireMessage::WireMessage(const Tensor& payload) : pieces_{payload}, size_(payload.byte_count()) {}

void WireMessage::Append(std::string bytes) {
  size_ += std::ssize(bytes);
  if (std::string* last = pieces_.empty() ? nullptr : std::get_if<std::string>(&pieces_.back())) {
    *last += bytes;
  } else {
    pieces_.emplace_back(std::move(bytes));
  }
}

void WireMessage::AddField(int number, WireMessage content) {
  std::array<uint8_t, 16> header{};
  uint8_t* end = WireFormatLite::WriteTagToArray(number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, header.data());
  end = CodedOutputStream::WriteVarint64ToArray(static_cast<uint64_t>(content.size_), end);
  Append({header.data(), end});
  for (auto& piece : content.pieces_) {
    if (auto* text = std::get_if<std::string>(&piece)) {
      Append(std::move(*text));
    } else {
      size_ += std::get<Tensor>(piece).byte_count();
      pieces_.push_back(std::move(piece));
    }
  }
}

std::vector<ByteSpan> WireMessage::Pieces() const {
  std::vector<ByteSpan> spans;
  for (const auto& piece : pieces_) {
    const auto* text = std::get_if<std::string>(&piece);
    spans.push_back(text != nullptr ? AsBytes(*text) : std::get<Tensor>(piece).byte_span());
  }
  return spans;
}

}  // namespace edgeinfer
