#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "pipeline/inputs/frame_queue.h"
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

// A picture that does not suit the input is still decoded, so that such an error is not taken for damage.
Picture DecodeFor(const ReadRequest& request, const LazyPicture& picture) {
  return picture([&](int64_t width, int64_t height) {
    try {
      return ShrinkageFor(WantedPictureShape(request), request.recipe.picture)(width, height);
    } catch (const Error&) {
      return HUGE_VAL;
    }
  });
}

// Keeping a file to decode again costs less memory than keeping a batch of photos.
Batch BatchOf(const Picture& picture, LazyPicture lazy, Item item, const ReadRequest& request) {
  const Shape wanted = WantedPictureShape(request);
  const PictureRecipe& recipe = request.recipe.picture;
  const auto for_input = [&] { return request.ForInput(); };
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
    const LazyPicture picture = std::exchange(picture_, {});
    return BatchOf(DecodeFor(request_, picture), picture, {.file = request_.path}, request_);
  }

 private:
  ReadRequest request_;
  LazyPicture picture_;
};

class FrameReader : public Reader {
 public:
  FrameReader(ReadRequest request, std::unique_ptr<Video> video, bool only_newest)
      : request_(std::move(request)), video_(std::move(video)), only_newest_(only_newest) {}

  Kind kind() const override { return kSteps; }
  bool is_live() const override { return video_->is_live(); }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    while (std::optional<PreparedFrame> frame = NextPrepared()) {
      const int64_t before = seen_++;
      if (!frame->batch) {
        request_.options.Note("{}: frame {} is skipped: {}", NameOfFile(request_.path), frame->number, frame->damage);
        ++request_.series.damaged_frames;
        continue;
      }
      if (is_live()) frame->batch->items[0].dropped = std::max<int64_t>(frame->number - before, 0);
      frame->batch->restarts = !queue_;
      if (!queue_) {
        request_.quiet = true;
        queue_.emplace(
            *video_, [this](ArrivedFrame next) { return PrepareFrame(std::move(next)); }, only_newest_);
      }
      return std::move(frame->batch);
    }
    Require(seen_ > 0, "it holds no frames");
    return std::nullopt;
  }

 private:
  // The first frame is prepared here, because its notes and errors are the caller's.
  std::optional<PreparedFrame> NextPrepared() {
    if (queue_) return queue_->Take();
    std::optional<ArrivedFrame> frame = AwaitFrame(*video_);
    return frame ? std::optional(PrepareFrame(std::move(*frame))) : std::nullopt;
  }

  PreparedFrame PrepareFrame(ArrivedFrame frame) const {
    Picture picture;
    try {
      picture = DecodeFor(request_, frame.picture);
    } catch (const Error& error) {
      return {frame.number, std::nullopt, error.what()};
    }
    Item item{.file = request_.path, .frame = frame.number};
    if (is_live()) item.time = frame.time;
    return {frame.number, BatchOf(picture, std::move(frame.picture), std::move(item), request_)};
  }

  ReadRequest request_;
  std::unique_ptr<Video> video_;
  bool only_newest_;
  int64_t seen_ = 0;
  std::optional<FrameQueue> queue_;
};

}  // namespace

std::unique_ptr<Reader> OpenPicture(const ReadRequest& request, LazyPicture picture) {
  request.series.contents.pictures = true;
  return std::make_unique<PictureReader>(request, std::move(picture));
}

std::unique_ptr<Reader> OpenFrames(const ReadRequest& request, std::unique_ptr<Video> video, bool is_camera) {
  request.series.contents.pictures = true;
  request.series.contents.live_frames = video->is_live();
  const bool only_newest = video->is_live() && request.options.latest.value_or(is_camera);
  return std::make_unique<FrameReader>(request, std::move(video), only_newest);
}

}  // namespace edgeinfer
