#include "pipeline/inputs/reader.h"

#include <utility>

#include "media/array/npy.h"
#include "media/array/npz.h"
#include "media/picture/picture_file.h"
#include "media/sound/wav.h"
#include "media/table/table.h"
#include "media/text/text_file.h"
#include "pipeline/inputs/input_shapes.h"

namespace edgeinfer {
namespace {

class SingleReader : public Reader {
 public:
  SingleReader(Kind kind, Batch batch) : kind_(kind), batch_(std::move(batch)) {}
  Kind kind() const override { return kind_; }
  std::optional<Batch> Next(int64_t /*most_items*/) override { return std::exchange(batch_, std::nullopt); }

 private:
  Kind kind_;
  std::optional<Batch> batch_;
};

std::unique_ptr<Reader> OpenArray(const ReadRequest& request, const Tensor& array) {
  const Tensor tensor = NarrowedFor(request.input(), array, NameOfFile(request.path), request.options);
  const Shape wanted = request.WantedShape({});
  const bool stackable = tensor.rank() > 1 && tensor.dim(0) == 1 && !wanted.empty() && wanted[0] < 0;
  return ReaderOfOne(Reader::kArray, {{tensor}, {{request.path}}, stackable});
}

Tensor OnlyArray(std::vector<NamedTensor> arrays, const std::string& name) {
  if (arrays.size() > 1) std::erase_if(arrays, [&](const NamedTensor& array) { return array.name != name; });
  Require(arrays.size() == 1, "it holds no array called '{}'", name);
  return arrays[0].tensor;
}

void RefuseWellKnownFormats(std::string_view start) {
  constexpr const char* kAsPicture = "JPEG or PNG";
  struct Signature {
    size_t offset;
    std::string_view bytes;
    const char* format;
    const char* remedy;
  };
  constexpr Signature kSignatures[] = {{0, "GIF8", "a GIF picture", kAsPicture},
                                       {8, "WEBP", "a WebP picture", kAsPicture},
                                       {0, {"II*\0", 4}, "a TIFF picture", kAsPicture},
                                       {0, {"MM\0*", 4}, "a TIFF picture", kAsPicture},
                                       {4, "ftyphei", "a HEIC picture", kAsPicture},
                                       {4, "ftypavif", "an AVIF picture", kAsPicture},
                                       {4, "ftyp", "an MP4 file", "WAV, or to raw frames for --raw"},
                                       {0, "ID3\x03", "an MP3 file", "WAV"},
                                       {0, "ID3\x04", "an MP3 file", "WAV"},
                                       {0, "fLaC", "a FLAC file", "WAV"},
                                       {0, "OggS", "an Ogg file", "WAV"},
                                       {30, "[Content_Types].xml", "an office document", "CSV"},
                                       {30, "mimetypeapplication", "an office document", "CSV"}};
  for (const Signature& signature : kSignatures) {
    Require(!start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes),
            "it is {}, which edgeinfer does not read; convert it to {}", signature.format, signature.remedy);
  }
}

std::unique_ptr<Reader> OpenWholeFile(const ReadRequest& request, ByteStream& stream) {
  constexpr size_t kEnoughToTell = 4096;
  const ByteSpan start = stream.Peek(kEnoughToTell);
  Require(!start.empty(), "the file is empty");
  RefuseWellKnownFormats(AsText(start));
  const bool named_table = HasTableEnding(request.path);
  if (IsNpy(start)) return OpenArray(request, DecodeNpy(AsBytes(stream.Whole())));
  if (IsNpz(start)) return OpenArray(request, OnlyArray(DecodeNpz(AsBytes(stream.Whole())), request.input().name));
  if (IsPicture(start)) return OpenPicture(request, stream.Whole());
  Require(named_table || LooksLikeTable(start),
          "its format is not known; inputs can be JPEG, PNG, BMP, PNM, WAV, CSV, TSV, .npy, .npz or .pb files, or "
          "frames and samples with --raw");
  return OpenTable(request, AsBytes(stream.Whole()));
}

}  // namespace

DType ReadRequest::dtype() const { return TypeOf(input()); }

Shape ReadRequest::WantedShape(const Shape& otherwise) const {
  return input().shape ? ShapeWithFreeSizes(input(), [](size_t, size_t) { return -1; }) : otherwise;
}

void ReadRequest::Tell(const std::string& what) const {
  if (!quiet) options.Note("{}: {}", NameOfFile(path), what);
}

std::string ReadRequest::ForInput() const { return fmt::format("for input '{}' ({})", input().name, input()); }

std::unique_ptr<Reader> OpenReader(const ReadRequest& request) {
  constexpr size_t kWavSignatureBytes = 12;
  auto stream = std::make_unique<ByteStream>(request.path, request.options.should_stop);
  if (request.inputs.size() > 1) return OpenTable(request, AsBytes(stream->Whole()));
  const ByteSpan start = stream->Peek(kWavSignatureBytes);
  if (IsWav(start)) return OpenSound(request, std::move(stream), std::nullopt);
  // Other inputs may have files beside the raw one. No pipe is probed for them, as its bytes could be anything.
  if (request.options.raw &&
      (stream->is_live() || !(IsNpy(start) || IsPicture(start) || HasTableEnding(request.path)))) {
    if (const auto* frames = std::get_if<FrameFormat>(&*request.options.raw))
      return OpenFrames(request, std::move(stream), *frames);
    return OpenSound(request, std::move(stream), std::get<SoundFormat>(*request.options.raw));
  }
  if (stream->is_live() && request.recipe.window && !IsNpy(start)) {
    Require(request.recipe.rate.has_value(), "it has no WAV header; name its format, as in --raw s16le:16000");
    request.Tell("it has no WAV header, so it is taken for 16-bit mono (change with --raw)");
    return OpenSound(request, std::move(stream), SoundFormat{.rate = *request.recipe.rate});
  }
  return OpenWholeFile(request, *stream);
}

bool HasTableEnding(const std::string& path) {
  const std::string name = Lowercase(path);
  return name.ends_with(".csv") || name.ends_with(".tsv");
}

Tensor NarrowedFor(const InputInfo& input, const Tensor& tensor, const std::string& origin,
                   const PipelineOptions& options) {
  if (tensor.dtype() != DType::kFloat64 || !IsFloat(input.dtype) || input.dtype == DType::kFloat64) return tensor;
  Tensor narrowed = tensor.ConvertedTo(input.dtype);
  if (narrowed.ConvertedTo(DType::kFloat64) != tensor)
    options.Note("{}: float64 was rounded to {}", origin, input.dtype);
  return narrowed;
}

std::unique_ptr<Reader> ReaderOfOne(Reader::Kind kind, Batch batch) {
  return std::make_unique<SingleReader>(kind, std::move(batch));
}

}  // namespace edgeinfer
