#include <algorithm>

#include "base/text.h"
#include "pipeline/inputs/picture_preparation.h"
#include "pipeline/inputs/reader.h"
#include "runtime/input_shapes.h"

namespace edgeinfer {
namespace {

// No classifier is trained on pictures this large, so at its own size such a photo would get a wrong answer, slowly.
constexpr int64_t kMostClassifierPixels = 1'000'000;

Shape WantedPictureShape(const ReadRequest& request) { return request.WantedShape(Shape(4, -1)); }

Batch Prepare(const Picture& picture, const Item& item, const PictureRecipe& recipe, const ReadRequest& request,
              std::string* summary = nullptr) {
  const Shape wanted = WantedPictureShape(request);
  PreparedPicture prepared = PreparePicture(picture, request.dtype(), wanted, recipe);
  if (summary != nullptr) *summary = std::move(prepared.summary);
  const bool stackable = wanted.size() == 4 || (wanted.size() == 3 && wanted[0] < 0 && prepared.tensor.dim(0) == 1);
  Batch batch{{prepared.tensor}, {item}, stackable};
  batch.items[0].placement = prepared.placement;
  return batch;
}

// Empty unless the picture is too large for a classifier that leaves its sides free.
std::string SizeAdvice(int64_t width, int64_t height, const ReadRequest& request) {
  const PictureGeometry geometry(width, height, WantedPictureShape(request), request.recipe.picture);
  const auto& outputs = request.session.outputs();
  if (!geometry.keeps_own_size || geometry.width * geometry.height <= kMostClassifierPixels ||
      request.recipe.version == 1 || !std::all_of(outputs.begin(), outputs.end(), IsDeclaredAsList))
    return "";
  Shape example = geometry.layout.shape;
  example[geometry.layout.rows_axis] = example[geometry.layout.rows_axis + 1] = 224;
  return fmt::format(
      "it has {}x{} pixels, and nothing says what size the model was trained on; give that, as in --input-shape {}={}",
      width, height, request.input().name, Join(example, "x"));
}

[[noreturn]] void RefuseToGuess(const Picture& picture, const Item& item, const std::string& size_advice,
                                const ReadRequest& request) {
  UnknownNormalization error(fmt::format(
      "{}: nothing says how the pixels are normalized {}; add --normalize imagenet, unit, signed or raw, or --mean and "
      "--std, as the model's documentation says{}",
      NameOfFile(request.path), request.ForInput(), size_advice.empty() ? "" : "\n  also, " + size_advice));
  const PictureGeometry geometry(picture.width, picture.height, WantedPictureShape(request), request.recipe.picture);
  PictureRecipe recipe = request.recipe.picture;
  for (size_t preset = 0; preset < kNormalizationPresets && geometry.width * geometry.height <= kMostClassifierPixels;
       ++preset) {
    recipe.normalization = static_cast<Normalization>(preset);
    if (recipe.normalization == Normalization::kImagenet && geometry.layout.channels == 1) continue;
    error.by_preset.emplace_back(kNormalizationNames[preset], Prepare(picture, item, recipe, request));
  }
  throw std::move(error);
}

// Keeping a file to decode again costs less memory than keeping a batch of photos.
Batch BatchOf(LazyPicture lazy, Item item, const ReadRequest& request) {
  const Shape wanted = WantedPictureShape(request);
  const PictureRecipe& recipe = request.recipe.picture;
  const auto for_input = [&] { return request.ForInput(); };
  const Picture picture = lazy([&](int64_t width, int64_t height) {
    return InContext(for_input, [&] { return ShrinkageFor(wanted, recipe)(width, height); });
  });
  item.pixels = [lazy = std::move(lazy)] { return WithEightBits(WithoutAlpha(lazy({}).pixels)).Clone(); };
  std::string summary;
  Batch batch = InContext(for_input, [&] {
    const std::string size_advice = SizeAdvice(picture.width, picture.height, request);
    if (IsFloat(request.dtype()) && !recipe.states_normalization()) RefuseToGuess(picture, item, size_advice, request);
    if (!size_advice.empty()) throw UsageError(NameOfFile(request.path) + ": " + size_advice);
    return Prepare(picture, item, recipe, request, &summary);
  });
  const bool free_size = std::count(wanted.begin() + 1, wanted.end(), -1) > 0;
  request.Tell(fmt::format("{} (change with {}--fit, --bgr, --normalize, --mean, --std)", summary,
                           free_size ? "--input-shape, " : ""));
  return batch;
}

class PictureReader : public Reader {
 public:
  PictureReader(ReadRequest request, LazyPicture picture)
      : request_(std::move(request)), picture_(std::move(picture)) {}

  Kind kind() const override { return kPicture; }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    if (!picture_) return std::nullopt;
    return BatchOf(std::exchange(picture_, {}), {.file = request_.path}, request_);
  }

 private:
  ReadRequest request_;
  LazyPicture picture_;
};

class FrameReader : public Reader {
 public:
  FrameReader(ReadRequest request, std::unique_ptr<ByteStream> stream, std::unique_ptr<Video> video)
      : request_(std::move(request)), stream_(std::move(stream)), video_(std::move(video)) {}

  Kind kind() const override { return kSteps; }
  bool is_live() const override { return stream_->is_live(); }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    LazyPicture frame = video_->NextFrame();
    Require(frame || frames_ > 0, "it holds no frames");
    if (!frame) return std::nullopt;
    Batch batch = BatchOf(std::move(frame), {.file = request_.path, .frame = frames_}, request_);
    batch.restarts = frames_++ == 0;
    request_.quiet = true;
    return batch;
  }

 private:
  ReadRequest request_;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<Video> video_;
  int64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenPicture(const ReadRequest& request, LazyPicture picture) {
  request.series.contents.pictures = true;
  return std::make_unique<PictureReader>(request, std::move(picture));
}

std::unique_ptr<Reader> OpenFrames(const ReadRequest& request, std::unique_ptr<ByteStream> stream,
                                   std::unique_ptr<Video> video) {
  request.series.contents.pictures = true;
  return std::make_unique<FrameReader>(request, std::move(stream), std::move(video));
}

}  // namespace edgeinfer
