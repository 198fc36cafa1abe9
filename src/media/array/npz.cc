#include "media/array/npz.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cstring>

#include "media/array/npy.h"

namespace edgeinfer {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kLocalHeader = "PK\x03\x04";
constexpr std::string_view kDirectoryEntry = "PK\x01\x02";
constexpr std::string_view kDirectoryEnd = "PK\x05\x06";
constexpr std::string_view kSuffix = ".npy";
constexpr uint32_t kStored = 0;
constexpr uint32_t kDeflated = 8;
constexpr uint32_t kNeedsZip64 = 0xffffffff;
constexpr const char* kDamagedNpz = "the .npz file is truncated or damaged; save or copy it again";

ByteSpan Part(ByteSpan bytes, uint64_t offset, uint64_t length) {
  Require(offset <= bytes.size() && length <= bytes.size() - offset, "{}", kDamagedNpz);
  return bytes.subspan(static_cast<size_t>(offset), static_cast<size_t>(length));
}

uint32_t Number(ByteSpan bytes, uint64_t offset, size_t width) {
  uint32_t value = 0;
  std::memcpy(&value, Part(bytes, offset, width).data(), width);
  return value;
}

void Put(std::string& bytes, size_t value, size_t width) {
  Require(value < (uint64_t{1} << 8 * width) - 1, "the outputs are too large for a .npz file");
  bytes.append(reinterpret_cast<const char*>(&value), width);
}

uint32_t Checksum(ByteSpan bytes) {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

Tensor Inflate(ByteSpan packed, uint32_t size) {
  constexpr uint64_t kBestRatio = 1032;
  Require(size <= kBestRatio * packed.size(), "{}", kDamagedNpz);
  Tensor result(DType::kUint8, {size});
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = result.data<Bytef>();
  stream.avail_out = size;
  const bool complete = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  Require(complete && stream.avail_out == 0, "{}", kDamagedNpz);
  return result;
}

Tensor DecodeEntry(ByteSpan archive, ByteSpan entry) {
  const uint32_t method = Number(entry, 10, 2);
  const uint32_t size = Number(entry, 24, 4);
  const uint64_t local = Number(entry, 42, 4);
  Require(size != kNeedsZip64 && local != kNeedsZip64, "it is too large; save it as a .npy file");
  Require(method == kStored || method == kDeflated, "its compression method is not supported; use numpy.savez");
  ByteSpan content =
      Part(archive, local + 30 + Number(archive, local + 26, 2) + Number(archive, local + 28, 2), Number(entry, 20, 4));
  const Tensor inflated = method == kDeflated ? Inflate(content, size) : Tensor();
  if (method == kDeflated) content = inflated.byte_span();
  Require(Checksum(content) == Number(entry, 16, 4), "{}", kDamagedNpz);
  return DecodeNpy(content);
}

}  // namespace

bool IsNpz(ByteSpan bytes) {
  return AsText(bytes).starts_with(kLocalHeader) || AsText(bytes).starts_with(kDirectoryEnd);
}

std::vector<NamedTensor> DecodeNpz(ByteSpan bytes) {
  const size_t end = AsText(bytes).rfind(kDirectoryEnd);
  Require(end != std::string_view::npos, "{}", kDamagedNpz);
  std::vector<NamedTensor> tensors;
  uint64_t next = Number(bytes, end + 16, 4);
  for (uint32_t left = Number(bytes, end + 10, 2); left > 0; --left) {
    const ByteSpan entry = Part(bytes, next, 46);
    Require(AsText(entry).starts_with(kDirectoryEntry), "{}", kDamagedNpz);
    std::string_view name = AsText(Part(bytes, next + entry.size(), Number(entry, 28, 2)));
    next += entry.size() + name.size() + Number(entry, 30, 2) + Number(entry, 32, 2);
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    tensors.push_back({std::string(name), InContext([&] { return fmt::format("entry '{}'", name); },
                                                    [&] { return DecodeEntry(bytes, entry); })});
  }
  return tensors;
}

std::string EncodeNpz(std::span<const NamedTensor> tensors) {
  std::string archive;
  std::string directory;
  for (const auto& [name, tensor] : tensors) {
    const std::string content = EncodeNpy(tensor);
    const std::string file = name + std::string(kSuffix);
    const uint32_t checksum = Checksum(AsBytes(content));
    // Version 2.0, UTF-8 names, stored, dated 1980-01-01 so that equal outputs give equal files.
    std::string fields("\x14\x00\x00\x08\x00\x00\x00\x00\x21\x00"sv);
    fields.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
    Put(fields, content.size(), 4);
    Put(fields, content.size(), 4);
    Put(fields, file.size(), 2);
    Put(fields, 0, 2);
    directory.append(kDirectoryEntry).append("\x14\x00"sv).append(fields).append(10, '\0');
    Put(directory, archive.size(), 4);
    directory += file;
    archive.append(kLocalHeader).append(fields).append(file).append(content);
  }
  const size_t start = archive.size();
  archive.append(directory).append(kDirectoryEnd).append(4, '\0');
  Put(archive, tensors.size(), 2);
  Put(archive, tensors.size(), 2);
  Put(archive, directory.size(), 4);
  Put(archive, start, 4);
  Put(archive, 0, 2);
  return archive;
}

}  // namespace edgeinfer
