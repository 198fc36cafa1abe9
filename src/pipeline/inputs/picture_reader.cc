#include "base/checked.h"
#include "media/picture/picture_file.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

Shape WantedPictureShape(const ReadRequest& request) { return request.WantedShape(Shape(4, -1)); }

Batch BatchOf(const Picture& picture, Item item, const ReadRequest& request) {
  const Shape wanted = WantedPictureShape(request);
  const PreparedPicture prepared =
      InContext([&] { return request.ForInput(); },
                [&] { return PreparePicture(picture, request.dtype(), wanted, request.recipe.picture); });
  const bool free_size = std::count(wanted.begin() + 1, wanted.end(), -1) > 0;
  request.Tell(fmt::format("{} (change with {}--fit, --bgr, --normalize, --mean, --std)", prepared.summary,
                           free_size ? "--input-shape, " : ""));
  item.placement = prepared.placement;
  const bool stackable = wanted.size() == 4 || (wanted.size() == 3 && wanted[0] < 0 && prepared.tensor.dim(0) == 1);
  return {{prepared.tensor}, {std::move(item)}, stackable};
}

class FrameReader : public Reader {
 public:
  FrameReader(ReadRequest request, std::unique_ptr<ByteStream> stream, const FrameFormat& format)
      : request_(std::move(request)), stream_(std::move(stream)), format_(format) {}

  Kind kind() const override { return kSteps; }
  bool is_live() const override { return stream_->is_live(); }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    const size_t size = ToSize(FrameBytes(format_));
    const ByteSpan bytes = stream_->Peek(size);
    if (bytes.size() < size) return CheckEnd(bytes.size(), size), std::nullopt;
    const Tensor pixels = DecodeFrame(bytes, format_);
    stream_->Skip(size);
    Batch batch =
        BatchOf(AtFullSize(pixels),
                {.file = request_.path, .frame = frames_, .pixels = [pixels] { return pixels.Clone(); }}, request_);
    batch.restarts = frames_++ == 0;
    request_.quiet = true;
    return batch;
  }

 private:
  // A camera that is stopped may break off anywhere. A file that does so has frames of another size.
  void CheckEnd(size_t left, size_t size) const {
    if (left == 0 && frames_ > 0) return;
    const std::string fault =
        fmt::format("it ends {} bytes into frame {}, which needs {}; check --raw", left, frames_, size);
    Require(stream_->is_live() && frames_ > 0, "{}", fault);
    request_.options.Note("warning: {}: {}", NameOfFile(request_.path), fault);
  }

  ReadRequest request_;
  std::unique_ptr<ByteStream> stream_;
  FrameFormat format_;
  int64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenPicture(const ReadRequest& request, std::string file) {
  const Shrinkage shrinkage = ShrinkageFor(WantedPictureShape(request), request.recipe.picture);
  const Picture picture = DecodePicture(AsBytes(file), [&](int64_t width, int64_t height) {
    return InContext([&] { return request.ForInput(); }, [&] { return shrinkage(width, height); });
  });
  // Decoding again costs less memory than keeping a batch of photos.
  auto pixels = [file = std::move(file)] { return DecodePicture(AsBytes(file)).pixels; };
  return ReaderOfOne(Reader::kPicture, BatchOf(picture, {.file = request.path, .pixels = std::move(pixels)}, request));
}

std::unique_ptr<Reader> OpenFrames(const ReadRequest& request, std::unique_ptr<ByteStream> stream,
                                   const FrameFormat& format) {
  return std::make_unique<FrameReader>(request, std::move(stream), format);
}

}  // namespace edgeinfer
