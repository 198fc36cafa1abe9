#include "media/picture/png.h"

#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "media/picture/orientation.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

// libpng reports errors by longjmp, so the functions that call it hold nothing with a destructor.
class PngReader {
 public:
  explicit PngReader(ByteSpan bytes) : rest_(bytes) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, OnRead);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  bool ReadHeader() {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_read_info(png_, info_);
    png_set_expand(png_);
    png_set_swap(png_);  // 16-bit levels are big-endian in the file.
    png_set_gray_to_rgb(png_);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return true;
  }

  bool ReadPixels(uint8_t* pixels) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    const auto stride = static_cast<int64_t>(png_get_rowbytes(png_, info_));
    for (int pass = 0; pass < passes_; ++pass) {
      for (int64_t row = 0; row < height(); ++row) png_read_row(png_, pixels + row * stride, nullptr);
    }
    return true;
  }

  // EXIF may follow the pixels. A fault here loses none of them, so it is passed over.
  void ReadLastChunks() {
    if (setjmp(png_jmpbuf(png_)) == 0) png_read_end(png_, info_);
  }

  ByteSpan rest() const { return rest_; }
  int64_t channels() const { return png_get_channels(png_, info_); }
  DType dtype() const { return png_get_bit_depth(png_, info_) == 16 ? DType::kUint16 : DType::kUint8; }
  int64_t width() const { return png_get_image_width(png_, info_); }
  int64_t height() const { return png_get_image_height(png_, info_); }
  Orientation orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &size, &exif);
    return ReadOrientation(std::as_bytes(std::span(exif, size)));
  }
  const char* message() const { return message_.data(); }

 private:
  static void OnError(png_structp png, png_const_charp message) {
    auto& text = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(text.data(), text.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void OnRead(png_structp png, png_bytep destination, size_t length) {
    ByteSpan& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (length > rest.size()) png_error(png, "the file is truncated");
    std::memcpy(destination, rest.data(), length);
    rest = rest.subspan(length);
  }

  ByteSpan rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
  std::array<char, 200> message_{};
};

}  // namespace

bool IsPng(ByteSpan bytes) { return AsText(bytes).starts_with("\x89PNG"); }

Tensor DecodePng(ByteSpan bytes) {
  PngReader reader(bytes);
  const auto check = [&](bool succeeded) {
    Require(succeeded, "it is a damaged PNG file ({}); save it again", reader.message());
  };
  check(reader.ReadHeader());
  Tensor pixels = NewPixels(reader.width(), reader.height(), reader.channels(), reader.dtype());
  check(reader.ReadPixels(pixels.data<uint8_t>()));
  reader.ReadLastChunks();
  Require(!IsPng(reader.rest()), "it holds several PNG pictures; give a video as MJPEG or Y4M");
  return Upright(pixels, reader.orientation());
}

std::string EncodePng(const Tensor& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(pixels.dim(1));
  image.height = static_cast<png_uint_32>(pixels.dim(0));
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  const bool written = png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.bytes(), 0, nullptr) != 0;
  Require(written, "cannot make a PNG file ({})", static_cast<const char*>(image.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace edgeinfer
