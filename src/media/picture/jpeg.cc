#include "media/picture/jpeg.h"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

// These need <cstdio>, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/memory.h"
#include "media/picture/orientation.h"

namespace edgeinfer {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
// Encoders write about ten. Each costs a pass over the whole picture, however few bytes it has.
constexpr int kMostScans = 100;

class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
    progress_.progress_monitor = OnProgress;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Picture Read(ByteSpan bytes, const Shrinkage& shrinkage) {
    Call([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, kExifMarker, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
      multiple_scans_ = jpeg_has_multiple_scans(&jpeg_) != 0;
    });
    const Orientation orientation = FindOrientation();
    Picture picture{{}, jpeg_.image_width, jpeg_.image_height};
    if (orientation.transpose) std::swap(picture.width, picture.height);
    CheckPictureSize(picture.width, picture.height);
    if (multiple_scans_) RequireMachineCanHold(CoefficientBytes());
    const double factor = shrinkage ? shrinkage(picture.width, picture.height) : 1;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = factor >= 16 ? 8 : factor >= 8 ? 4 : factor >= 4 ? 2 : 1;
    picture.pixels = Upright(ReadPixels(), orientation);
    picture.extent = Extent(orientation);
    return picture;
  }

 private:
  // libjpeg reports errors by longjmp, so `calls` may hold nothing with a destructor.
  template <typename Calls>
  void Call(const Calls& calls) {
    if (setjmp(escape_) != 0) {
      if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      Fail("it is a damaged or unsupported JPEG file ({}); save it again", message_.data());
    }
    calls();
  }

  Orientation FindOrientation() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const ByteSpan content = std::as_bytes(std::span(marker->data, marker->data_length));
      if (AsText(content).starts_with(kExifPrefix)) return ReadOrientation(content);
    }
    return {};
  }

  Rectangle Extent(Orientation orientation) const {
    const double width = static_cast<double>(jpeg_.image_width) / jpeg_.scale_denom;
    const double height = static_cast<double>(jpeg_.image_height) / jpeg_.scale_denom;
    const double left = orientation.mirror_columns ? jpeg_.output_width - width : 0;
    const double top = orientation.mirror_rows ? jpeg_.output_height - height : 0;
    return orientation.transpose ? Rectangle{top, left, top + height, left + width}
                                 : Rectangle{left, top, left + width, top + height};
  }

  // What a progressive file takes until its last scan, at any scale.
  int64_t CoefficientBytes() const {
    int64_t blocks = 0;
    for (int i = 0; i < jpeg_.num_components; ++i)
      blocks += int64_t{jpeg_.comp_info[i].width_in_blocks} * jpeg_.comp_info[i].height_in_blocks;
    return blocks * static_cast<int64_t>(sizeof(JBLOCK));
  }

  Tensor ReadPixels() {
    const bool inks = jpeg_.out_color_space == JCS_CMYK;
    if (!inks) jpeg_.out_color_space = JCS_RGB;
    Call([&] { jpeg_start_decompress(&jpeg_); });
    Tensor pixels = NewPixels(jpeg_.output_width, jpeg_.output_height);
    std::vector<uint8_t> ink_row(inks ? size_t{jpeg_.output_width} * 4 : 0);
    for (int64_t y = 0; y < pixels.dim(0); ++y) {
      uint8_t* rgb = pixels.data<uint8_t>() + y * pixels.dim(1) * 3;
      JSAMPROW row = inks ? ink_row.data() : rgb;
      Call([&] { jpeg_read_scanlines(&jpeg_, &row, 1); });
      if (inks) InksToRgb(ink_row, rgb);
    }
    return pixels;
  }

  // Adobe's files, which are nearly all, hold 255 for no ink.
  void InksToRgb(const std::vector<uint8_t>& inks, uint8_t* rgb) const {
    const int flip = jpeg_.saw_Adobe_marker != 0 ? 0 : 255;
    for (size_t i = 0; i < inks.size(); i += 4) {
      for (size_t c = 0; c < 3; ++c)
        *rgb++ = static_cast<uint8_t>(((inks[i + c] ^ flip) * (inks[i + 3] ^ flip) + 127) / 255);
    }
  }

  static JpegReader& Owner(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  [[noreturn]] static void OnError(j_common_ptr jpeg) {
    jpeg->err->format_message(jpeg, Owner(jpeg).message_.data());
    std::longjmp(Owner(jpeg).escape_, 1);
  }

  // libjpeg only warns when pixels are lost, and fills them with grey. Webcams cause the harmless warnings all the
  // time.
  static void OnMessage(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    // Where a single Huffman scan lacks more than its end marker, another warning follows.
    const bool only_end_marker =
        code == JWRN_JPEG_EOF && !Owner(jpeg).multiple_scans_ && Owner(jpeg).jpeg_.arith_code == 0;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL || only_end_marker;
    if (level < 0 && !harmless) OnError(jpeg);
  }

  static void OnProgress(j_common_ptr jpeg) {
    JpegReader& reader = Owner(jpeg);
    if (reader.jpeg_.input_scan_number <= kMostScans) return;
    std::snprintf(reader.message_.data(), reader.message_.size(), "it has over %d scans", kMostScans);
    std::longjmp(reader.escape_, 1);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  bool multiple_scans_ = false;
};

}  // namespace

bool IsJpeg(ByteSpan bytes) { return AsText(bytes).starts_with("\xff\xd8\xff"); }

Picture DecodeJpeg(ByteSpan bytes, const Shrinkage& shrinkage) { return JpegReader().Read(bytes, shrinkage); }

}  // namespace edgeinfer
