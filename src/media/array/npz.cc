#include "media/array/npz.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>

#include "base/memory.h"
#include "media/array/npy.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr size_t kZipBlockBytes = 1 << 20;  // minizip counts the bytes of one call in an int.
constexpr size_t kLongestZipName = 0xffff;
constexpr const char* kDamagedNpz = "the .npz file is truncated or damaged; save or copy it again";
constexpr const char* kTooLargeForNpz = "the outputs are too large for a .npz file";

// Lets minizip read `content`, or write into `room`, as if it were a file.
struct ZipInMemory {
  ByteSpan content;
  std::span<char> room;
  uint64_t size = content.size();
  uint64_t position = 0;

  static ZipInMemory& Of(void* file) { return *static_cast<ZipInMemory*>(file); }

  zlib_filefunc64_def Functions() {
    return {
        .zopen64_file = [](void* file, const void*, int) { return file; },
        .zread_file = [](void* file, void*, void* target, uLong count) { return Of(file).Read(target, count); },
        .zwrite_file = [](void* file, void*, const void* bytes, uLong count) { return Of(file).Write(bytes, count); },
        .ztell64_file = [](void* file, void*) -> ZPOS64_T { return Of(file).position; },
        .zseek64_file = [](void* file, void*, ZPOS64_T offset, int origin) { return Of(file).Seek(offset, origin); },
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
  }

  uLong Read(void* target, uLong count) {
    count = static_cast<uLong>(std::min<uint64_t>(count, size - position));
    std::memcpy(target, content.data() + position, count);
    position += count;
    return count;
  }

  uLong Write(const void* bytes, uLong count) {
    if (count > room.size() - position) return 0;
    std::memcpy(room.data() + position, bytes, count);
    size = std::max(size, position += count);
    return count;
  }

  long Seek(uint64_t offset, int origin) {
    const uint64_t base = origin == ZLIB_FILEFUNC_SEEK_SET ? 0 : origin == ZLIB_FILEFUNC_SEEK_CUR ? position : size;
    if (offset > size - base) return -1;
    position = base + offset;
    return 0;
  }
};

Tensor DecodeEntry(unzFile archive, const unz_file_info64& entry, size_t archive_bytes) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  Require(entry.compression_method == 0 || entry.compression_method == Z_DEFLATED,
          "its compression method is not supported; use numpy.savez");
  Require(entry.compressed_size <= archive_bytes &&
              entry.uncompressed_size <= kBestDeflateRatio * entry.compressed_size &&
              unzOpenCurrentFile(archive) == UNZ_OK,
          "{}", kDamagedNpz);
  Tensor content(DType::kUint8, {static_cast<int64_t>(entry.uncompressed_size)});
  for (size_t at = 0, size = content.byte_span().size(); at < size; at += kZipBlockBytes) {
    const auto count = static_cast<int>(std::min(kZipBlockBytes, size - at));
    Require(unzReadCurrentFile(archive, content.bytes() + at, static_cast<unsigned>(count)) == count, "{}",
            kDamagedNpz);
  }
  Require(unzCloseCurrentFile(archive) == UNZ_OK, "{}", kDamagedNpz);  // It compares the checksum.
  return DecodeNpy(content.byte_span());
}

// Moves there, and gives the array's name.
std::pair<std::string, unz_file_info64> NextEntry(unzFile archive, bool is_first) {
  std::string name(kLongestZipName, '\0');
  unz_file_info64 entry{};
  Require((is_first ? unzGoToFirstFile(archive) : unzGoToNextFile(archive)) == UNZ_OK &&
              unzGetCurrentFileInfo64(archive, &entry, name.data(), kLongestZipName, nullptr, 0, nullptr, 0) == UNZ_OK,
          "{}", kDamagedNpz);
  name.resize(entry.size_filename);
  return {name.substr(0, name.size() - (name.ends_with(kSuffix) ? kSuffix.size() : 0)), entry};
}

void WriteEntry(zipFile archive, const std::string& name, std::string_view content) {
  constexpr uLong kNameIsUtf8 = 1 << 11;
  const zip_fileinfo epoch{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};  // So that equal outputs give equal files.
  bool written = zipOpenNewFileInZip4_64(archive, name.c_str(), &epoch, nullptr, 0, nullptr, 0, nullptr, /*method=*/0,
                                         /*level=*/0, /*raw=*/0, 0, 0, 0, nullptr, 0, 0, kNameIsUtf8,
                                         /*zip64=*/content.size() >= UINT32_MAX ? 1 : 0) == ZIP_OK;
  for (size_t at = 0; written && at < content.size(); at += kZipBlockBytes) {
    const std::string_view block = content.substr(at, kZipBlockBytes);
    written = zipWriteInFileInZip(archive, block.data(), static_cast<unsigned>(block.size())) == ZIP_OK;
  }
  Require(written && zipCloseFileInZip(archive) == ZIP_OK, "{}", kTooLargeForNpz);
}

}  // namespace

bool IsNpz(ByteSpan bytes) {
  return AsText(bytes).starts_with("PK\x03\x04") || AsText(bytes).starts_with("PK\x05\x06");
}

std::vector<NamedTensor> DecodeNpz(ByteSpan bytes) {
  ZipInMemory file{bytes};
  zlib_filefunc64_def functions = file.Functions();
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen2_64("", &functions), unzClose);
  unz_global_info64 directory{};
  Require(unzGetGlobalInfo64(archive.get(), &directory) == UNZ_OK, "{}", kDamagedNpz);
  std::vector<NamedTensor> tensors;
  for (uint64_t i = 0; i < directory.number_entry; ++i) {
    const auto entry = NextEntry(archive.get(), i == 0);
    tensors.push_back({entry.first, InContext([&] { return fmt::format("entry '{}'", entry.first); },
                                              [&] { return DecodeEntry(archive.get(), entry.second, bytes.size()); })});
  }
  return tensors;
}

NpzFile::NpzFile(const std::string& path)
    : archive_(unzOpen64(path.c_str()), unzClose),
      file_bytes_(static_cast<size_t>(std::min<uint64_t>(InputFile(path).stamp().size, SIZE_MAX))) {
  unz_global_info64 directory{};
  Require(unzGetGlobalInfo64(archive_.get(), &directory) == UNZ_OK, "{}", kDamagedNpz);
  while (names_.size() < directory.number_entry) names_.push_back(NextEntry(archive_.get(), names_.empty()).first);
}

void NpzFile::ReadInBlocks(const std::string& name, const std::function<void(const Tensor&)>& take) {
  unzFile archive = archive_.get();
  auto entry = NextEntry(archive, /*is_first=*/true);
  while (entry.first != name) entry = NextEntry(archive, /*is_first=*/false);
  std::vector<std::byte> block;
  const auto read = [&](uint64_t bytes) {
    Require(bytes <= entry.second.uncompressed_size && bytes <= INT_MAX, "{}", kDamagedNpz);
    RequireMachineCanHold(static_cast<int64_t>(bytes));
    block.resize(static_cast<size_t>(bytes));
    Require(unzReadCurrentFile(archive, block.data(), static_cast<unsigned>(bytes)) == static_cast<int>(bytes), "{}",
            kDamagedNpz);
    return ByteSpan(block);
  };
  const auto reopen = [&] { Require(unzOpenCurrentFile(archive) == UNZ_OK, "{}", kDamagedNpz); };
  InContext([&] { return fmt::format("entry '{}'", name); },
            [&] {
              constexpr uint64_t kLongestHeader = 64 << 10;
              reopen();
              const NpyLayout layout(read(std::min<uint64_t>(entry.second.uncompressed_size, kLongestHeader)));
              const int64_t row_bytes = layout.RowBytes();
              if (row_bytes == 0) return take(DecodeEntry(archive, entry.second, file_bytes_));
              reopen();
              read(layout.header_bytes);
              const int64_t most = std::max<int64_t>(int64_t{kZipBlockBytes} / row_bytes, 1);
              for (int64_t left = layout.shape[0]; left > 0; left -= most)
                take(layout.DecodeRows(read(static_cast<uint64_t>(std::min(left, most) * row_bytes))));
              Require(unzCloseCurrentFile(archive) == UNZ_OK, "{}", kDamagedNpz);  // It compares the checksum.
            });
}

std::string EncodeNpz(std::span<const NamedTensor> tensors) {
  constexpr size_t kMostHeaderBytes = 256;  // Of an entry, without its name, or of the archive's end.
  std::string bytes(kMostHeaderBytes, '\0');
  ZipInMemory file{.room = bytes};
  zlib_filefunc64_def functions = file.Functions();
  const auto close = [](zipFile archive) { return zipClose(archive, nullptr); };
  std::unique_ptr<void, decltype(close)> archive(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions));
  for (const auto& [name, tensor] : tensors) {
    const std::string content = EncodeNpy(tensor);
    // The room grows here, as no exception may pass through minizip.
    bytes.resize(bytes.size() + kMostHeaderBytes + 2 * name.size() + content.size());
    file.room = bytes;
    WriteEntry(archive.get(), name + std::string(kSuffix), content);
  }
  Require(close(archive.release()) == ZIP_OK, "{}", kTooLargeForNpz);
  bytes.resize(static_cast<size_t>(file.size));
  return bytes;
}

}  // namespace edgeinfer
