#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "media/picture/jpeg.h"

namespace edgeinfer {
namespace {

constexpr int kJpegQuality = 85;

struct JpegWriter {
  JpegWriter() {
    jpeg.err = jpeg_std_error(&errors);
    jpeg.client_data = this;
    errors.error_exit = [](j_common_ptr failed) {
      std::longjmp(static_cast<JpegWriter*>(failed->client_data)->escape, 1);
    };
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() {
    jpeg_destroy_compress(&jpeg);
    std::free(file);
  }

  // libjpeg reports errors by longjmp, so this holds nothing with a destructor.
  bool Write(const Tensor& pixels) {
    if (setjmp(escape) != 0) return false;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &file, &size);
    jpeg.image_width = static_cast<JDIMENSION>(pixels.dim(1));
    jpeg.image_height = static_cast<JDIMENSION>(pixels.dim(0));
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, kJpegQuality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int64_t y = 0; y < pixels.dim(0); ++y) {
      auto* row = const_cast<uint8_t*>(pixels.data<uint8_t>() + y * pixels.dim(1) * 3);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    return true;
  }

  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape{};
  unsigned char* file = nullptr;
  unsigned long size = 0;
};

}  // namespace

std::string EncodeJpeg(const Tensor& pixels) {
  Require(std::max(pixels.dim(0), pixels.dim(1)) <= JPEG_MAX_DIMENSION,
          "the picture is too large for JPEG; save it as PNG");
  JpegWriter writer;
  if (!writer.Write(pixels)) {
    writer.file = nullptr;  // libjpeg may have freed it while growing it.
    throw std::bad_alloc();
  }
  return {reinterpret_cast<const char*>(writer.file), writer.size};
}

}  // namespace edgeinfer
