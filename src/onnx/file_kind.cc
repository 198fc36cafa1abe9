#include "onnx/file_kind.h"

#include <array>
#include <string_view>

#include "base/error.h"

namespace edgeinfer {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  const char* advice;
};

constexpr std::array<Signature, 11> kSignatures = {{
    {0, "version https://git-lfs", "a Git LFS pointer; run 'git lfs pull' to fetch the model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it with tf2onnx"},
    {4, "ORTM", "an ONNX Runtime .ort file; use the .onnx file that it was made from"},
    {0, "PK\x03\x04", "a zip archive, perhaps a PyTorch checkpoint; unpack it, or export it with torch.onnx.export"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint; export it with torch.onnx.export"},
    {0, "\x1f\x8b", "gzip-compressed; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, perhaps a Keras model; convert it with tf2onnx"},
    {0, "GGUF", "a GGUF model; look for an ONNX export of it"},
    {0, "\x89PNG", "a picture; name the model first and its inputs after it"},
    {0, "\xff\xd8\xff", "a picture; name the model first and its inputs after it"},
    {0, "\x93NUMPY", "a NumPy array; name the model first and its inputs after it"},
}};

}  // namespace

void RejectOtherFormats(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  Require(!text.empty(), "the file is empty (0 bytes); download or export it again");
  for (const Signature& signature : kSignatures) {
    if (text.size() > signature.offset && text.substr(signature.offset).starts_with(signature.magic)) {
      Fail("this is not an ONNX model: it is {}", signature.advice);
    }
  }
  const size_t start = text.substr(0, 64).find_first_not_of(" \t\r\n\xef\xbb\xbf"sv);
  Require(start == std::string_view::npos || text[start] != '<',
          "this is not an ONNX model: it is a web page (HTML); download the raw file instead");
}

}  // namespace edgeinfer
