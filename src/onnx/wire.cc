#include "onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <limits>

namespace edgeinfer {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

std::vector<WireField> ParseExcept(SourceReader& reader, ByteRange bytes, std::initializer_list<int> held,
                                   google::protobuf::MessageLite& rest) {
  constexpr int64_t kLongestHeader = 20;  // A tag, and a length or a number.
  constexpr const char* kDamaged = "it is not an ONNX file, or it is damaged; download or export it again";
  Require(bytes.size <= std::numeric_limits<int>::max(),
          "it is over protobuf's limit of 2 GB; export it with external data");
  std::vector<WireField> fields;
  std::string others;
  const int64_t end = bytes.offset + bytes.size;
  for (int64_t start = bytes.offset; start < end;) {
    const ByteSpan header = reader.View({start, std::min(kLongestHeader, end - start)});
    CodedInputStream stream(reinterpret_cast<const uint8_t*>(header.data()), static_cast<int>(header.size()));
    const uint32_t tag = stream.ReadTag();
    const int number = WireFormatLite::GetTagFieldNumber(tag);
    const bool has_length = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    int length = 0;
    Require(has_length ? stream.ReadVarintSizeAsInt(&length) : tag != 0 && WireFormatLite::SkipField(&stream, tag),
            "{}", kDamaged);
    const ByteRange content{start + stream.CurrentPosition(), length};
    const int64_t next = content.offset + content.size;
    Require(next <= end, "it is truncated: at least {} bytes are missing; download or copy it again", next - end);
    if (has_length && std::find(held.begin(), held.end(), number) != held.end()) {
      fields.push_back({number, content});
    } else {
      const size_t before = others.size();
      others.resize(before + static_cast<size_t>(next - start));
      reader.Copy(start, std::as_writable_bytes(std::span(others).subspan(before)));
    }
    start = next;
  }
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
