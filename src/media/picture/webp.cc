#include "media/picture/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "base/checked.h"
#include "media/picture/orientation.h"
#include "media/picture/pixels.h"

namespace edgeinfer {
namespace {

Orientation WebpOrientation(const WebPData& file) {
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&file), WebPDemuxDelete);
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return {};
  return ReadOrientation(std::as_bytes(std::span(exif.chunk.bytes, exif.chunk.size)));
}

}  // namespace

bool IsWebp(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  return text.size() >= 12 && text.starts_with("RIFF") && text.substr(8).starts_with("WEBP");
}

Tensor DecodeWebp(ByteSpan bytes) {
  constexpr const char* kDamaged = "it is a truncated or damaged WebP file; save it again";
  const WebPData file{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features;
  Require(WebPGetFeatures(file.bytes, file.size, &features) == VP8_STATUS_OK, "{}", kDamaged);
  Require(features.has_animation == 0, "it is an animated WebP file; save its frames as pictures");
  Tensor pixels = NewPixels(features.width, features.height, features.has_alpha != 0 ? 4 : 3);
  const auto decode = HasAlpha(pixels) ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  const auto stride = static_cast<int>(pixels.dim(1) * pixels.dim(2));
  Require(decode(file.bytes, file.size, pixels.data<uint8_t>(), ToSize(pixels.count()), stride) != nullptr, "{}",
          kDamaged);
  return Upright(pixels, WebpOrientation(file));
}

}  // namespace edgeinfer
