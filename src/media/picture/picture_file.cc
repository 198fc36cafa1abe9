#include "media/picture/picture_file.h"

#include "media/picture/bmp.h"
#include "media/picture/jpeg.h"
#include "media/picture/png.h"
#include "media/picture/pnm.h"
#include "media/picture/webp.h"

namespace edgeinfer {

bool IsPicture(ByteSpan bytes) {
  return IsJpeg(bytes) || IsPng(bytes) || IsWebp(bytes) || IsBmp(bytes) || IsPnm(bytes);
}

Picture DecodePicture(ByteSpan bytes, const Shrinkage& shrinkage) {
  Require(IsPicture(bytes), "it is not a JPEG, PNG, WebP, BMP or PNM picture");
  if (IsJpeg(bytes)) return DecodeJpeg(bytes, shrinkage);
  if (IsWebp(bytes)) return AtFullSize(DecodeWebp(bytes));
  return AtFullSize(IsPng(bytes) ? DecodePng(bytes) : IsBmp(bytes) ? DecodeBmp(bytes) : DecodePnm(bytes));
}

}  // namespace edgeinfer
