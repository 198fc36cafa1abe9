#include "pipeline/inputs/reader.h"

#include <utility>

#include "base/parse.h"
#include "media/array/npy.h"
#include "media/array/npz.h"
#include "media/picture/picture_file.h"
#include "media/sound/decoder.h"
#include "media/table/table.h"
#include "media/text/text_file.h"
#include "media/video/camera.h"
#include "pipeline/inputs/foreign_formats.h"
#include "runtime/input_shapes.h"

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

// The first bytes, without waiting for more than a slow writer of rows may have.
ByteSpan PeekAtStart(ByteStream& stream) {
  constexpr size_t kSignatureBytes = 18;
  constexpr size_t kEnoughToTell = 4096;
  const std::string_view first = AsText(stream.Peek(1));
  const bool is_row = first.ends_with('\n') && LooksLikeTable(AsBytes(first)) && !first.starts_with('P');
  const ByteSpan start = stream.Peek(is_row ? 1 : kSignatureBytes);
  return start.first(std::min(start.size(), kEnoughToTell));
}

bool IsText(ByteSpan start) {
  return LooksLikeTable(start) || (AsText(start).ends_with('\n') && IsUtf8(AsText(start)));
}

std::unique_ptr<Reader> OpenByContent(const ReadRequest& request, std::unique_ptr<ByteStream> stream) {
  if (IsY4m(PeekAtStart(*stream))) return OpenFrames(request, OpenY4m(std::move(stream)));
  if (IsMjpeg(*stream)) return OpenFrames(request, OpenMjpeg(std::move(stream)));
  const ByteSpan start = PeekAtStart(*stream);
  Require(!start.empty(), "the file is empty");
  RefuseForeignFormat(AsText(start), request.path, request.session.source().name());
  if (IsNpy(start)) return OpenArray(request, DecodeNpy(AsBytes(stream->Whole())));
  if (IsNpz(start)) return OpenArray(request, OnlyArray(DecodeNpz(AsBytes(stream->Whole())), request.input().name));
  if (IsPicture(start)) {
    return OpenPicture(request, [file = std::make_shared<std::string>(stream->Whole())](const Shrinkage& shrinkage) {
      return DecodePicture(AsBytes(*file), shrinkage);
    });
  }
  Require(HasTableEnding(request.path) || LooksLikeTable(start) || (stream->is_live() && IsText(start)),
          "its format is not known; inputs can be JPEG, PNG, WebP, BMP, PNM, MJPEG, Y4M, WAV, FLAC, MP3, CSV, TSV, "
          ".npy, .npz or .pb files, or frames and samples with --raw");
  return OpenTable(request, std::move(stream));
}

std::unique_ptr<Reader> OpenCameraInput(const ReadRequest& request) {
  const std::optional<RawFormat>& raw = request.options.raw;
  const FrameFormat* format = raw ? std::get_if<FrameFormat>(&*raw) : nullptr;
  request.series.contents.raw = request.series.contents.raw || format != nullptr;
  return OpenFrames(request,
                    OpenCamera(OpenCameraDevice(request.path),
                               format != nullptr ? std::optional(*format) : std::nullopt, request.options.patience()),
                    /*is_camera=*/true);
}

std::unique_ptr<Reader> OpenPixels(const ReadRequest& request, const Tensor& pixels) {
  Require((pixels.dtype() == DType::kUint8 || pixels.dtype() == DType::kUint16) && pixels.rank() == 3 &&
              (pixels.dim(2) == 3 || pixels.dim(2) == 4),
          "pixels must be uint8 or uint16 [height, width, 3 or 4], but are {}", pixels);
  CheckPictureSize(pixels.dim(1), pixels.dim(0));
  return OpenPicture(request, [pixels](const Shrinkage& /*shrinkage*/) { return AtFullSize(pixels); });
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

std::string NameOf(const InputInMemory& input) {
  if (const auto* file = std::get_if<InputPath>(&input)) return file->path;
  return std::holds_alternative<std::monostate>(input) ? "" : "the input in memory";
}

std::unique_ptr<Reader> OpenReader(const ReadRequest& request, const InputInMemory& content) {
  // Frames and pieces come already read as --raw says.
  const bool is_bare = std::holds_alternative<Tensor>(content) || std::holds_alternative<SoundPiece>(content);
  if (is_bare) request.series.contents.raw = true;
  if (const auto* piece = std::get_if<SoundPiece>(&content)) return OpenSoundPieces(request, *piece);
  if (const auto* pixels = std::get_if<Tensor>(&content)) return OpenPixels(request, *pixels);
  const PipelineOptions& options = request.options;
  if (IsCameraPath(request.path)) return OpenCameraInput(request);
  const auto* bytes = std::get_if<std::string>(&content);
  auto stream = bytes != nullptr ? std::make_unique<ByteStream>(AsBytes(*bytes))
                                 : std::make_unique<ByteStream>(request.path, options.patience());
  if (request.inputs.size() > 1) return OpenTable(request, std::move(stream));
  const auto open_sound = [&](const std::optional<SoundFormat>& format) {
    request.series.contents.sound = true;
    return OpenSound(request, std::move(stream), format);
  };
  if (StartsWithSound(*stream)) return open_sound(std::nullopt);
  constexpr size_t kLongestSignature = 12;
  const bool maybe_raw = options.raw || (request.recipe.window && request.recipe.rate);
  const ByteSpan start = maybe_raw ? stream->Peek(kLongestSignature) : PeekAtStart(*stream);
  // Other inputs may have files beside the raw one. No pipe is probed for them, as its bytes could be anything.
  if (options.raw && !IsY4m(start) &&
      (stream->is_live() || !(IsNpy(start) || IsPicture(start) || HasTableEnding(request.path)))) {
    request.series.contents.raw = true;
    const auto* frames = std::get_if<FrameFormat>(&*options.raw);
    if (frames == nullptr) return open_sound(std::get<SoundFormat>(*options.raw));
    return OpenFrames(request, OpenRawVideo(std::move(stream), *frames));
  }
  const bool is_rows = !request.recipe.rate && HasRowWindow(request) && IsText(start);
  if (stream->is_live() && request.recipe.window && !IsNpy(start) && !is_rows) {
    Require(request.recipe.rate.has_value(), "it has no WAV header; name its format, as in --raw s16le:16000");
    request.Tell("it has no WAV header, so it is taken for 16-bit mono (change with --raw)");
    return open_sound(SoundFormat{.rate = *request.recipe.rate});
  }
  return OpenByContent(request, std::move(stream));
}

bool HasRowWindow(const ReadRequest& request) {
  const Recipe& recipe = request.recipe;
  return request.options.recipe.window || (recipe.window && !recipe.rate && recipe.version > 1);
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
