#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "base/checked.h"
#include "base/memory.h"
#include "media/sound/decoder.h"
#include "media/sound/resampler.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

struct SoundSource {
  // Without a `format`, the stream starts with a header.
  SoundSource(std::unique_ptr<ByteStream> bytes, const std::optional<SoundFormat>& format)
      : stream(std::move(bytes)), decoder(format ? OpenRawSound(*stream, *format) : OpenSoundFile(*stream)) {}

  std::unique_ptr<ByteStream> stream;
  std::unique_ptr<SoundDecoder> decoder;
};

SoundSource SourceOf(const SoundPiece& piece, int64_t model_rate) {
  SoundFormat format = piece.format;
  if (format.rate == 0) format.rate = model_rate;
  return {std::make_unique<ByteStream>(AsBytes(piece.bytes)), format};
}

// Mono samples at the model's rate, from a file or from one piece after another.
class SampleReader {
 public:
  SampleReader(SoundSource first, int64_t rate, bool more_follow)
      : own_rate_(first.decoder->rate()),
        rate_(rate),
        resampler_(own_rate_, rate),
        is_live_(first.stream->is_live()),
        more_follow_(more_follow) {
    sources_.push_back(std::move(first));
  }

  bool is_live() const { return is_live_; }
  bool more_follow() const { return more_follow_; }

  void Append(const SoundPiece& piece) {
    SoundSource source = SourceOf(piece, rate_);
    Require(source.decoder->rate() == own_rate_,
            "this piece has {} Hz, but its recording began with {}; end that first", source.decoder->rate(), own_rate_);
    sources_.push_back(std::move(source));
  }
  void End() { more_follow_ = false; }

  // Appends what has arrived. Returns false after the end, or until the next piece comes.
  bool Read(std::vector<float>& samples) {
    if (sources_.empty()) {
      if (more_follow_ || std::exchange(ended_, true)) return false;
      resampler_.Finish(samples);
      return true;
    }
    const std::span<const float> decoded = sources_.front().decoder->Read();
    decoded.empty() ? sources_.pop_front() : resampler_.Push(decoded, samples);
    return true;
  }

 private:
  std::deque<SoundSource> sources_;
  int64_t own_rate_;
  int64_t rate_;
  Resampler resampler_;
  bool is_live_;
  bool more_follow_;
  bool ended_ = false;
};

struct SoundInput {
  explicit SoundInput(const ReadRequest& request) : dtype(request.dtype()), shape(request.WantedShape({-1, -1})) {
    Require(IsFloat(dtype) || dtype == DType::kInt16, "sound cannot become {}", dtype);
    // The samples lie along the last axis that has room for them.
    axis = shape.size();
    while (axis > 0 && shape[axis - 1] == 1) --axis;
    Require(axis-- > 0, "that is not the shape of sound; give a .npy file");
    for (size_t other = 0; other < shape.size(); ++other) {
      Require(other == axis || other == 0 || std::abs(shape[other]) == 1,
              "that is not the shape of mono sound; if the model takes a spectrogram, give that as a .npy file");
      if (other != axis) shape[other] = 1;
    }
  }

  // Zeros make up `length`.
  Tensor Filled(std::span<const float> samples, int64_t length) const {
    Shape sized = shape;
    sized[axis] = length;
    Tensor tensor = Tensor::Zeros(dtype, sized);
    int64_t i = 0;
    for (const double sample : samples)
      tensor.SetReal(i++, IsFloat(dtype) ? sample : std::clamp(std::round(sample * 32768), -32768.0, 32767.0));
    return tensor;
  }

  DType dtype;
  Shape shape;
  size_t axis;
};

class WindowReader : public Reader {
 public:
  WindowReader(std::string path, SampleReader reader, const SoundInput& input, int64_t rate, int64_t window,
               int64_t hop)
      : path_(std::move(path)),
        reader_(std::move(reader)),
        input_(input),
        rate_(rate),
        window_(window),
        hop_(hop),
        overlap_(std::max<int64_t>(window - hop, 0)) {
    RequireMachineCanHold(3 * window * static_cast<int64_t>(sizeof(float)));
    samples_.resize(ToSize(overlap_));
  }

  Kind kind() const override { return kSteps; }
  bool is_live() const override { return reader_.is_live(); }
  bool awaits_sound() const override { return reader_.more_follow(); }
  void Append(const SoundPiece& piece) override { reader_.Append(piece); }
  void EndSound() override { reader_.End(); }

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    do {
      const int64_t dropped = std::min<int64_t>(passed_, std::ssize(samples_));
      samples_.erase(samples_.begin(), samples_.begin() + static_cast<ptrdiff_t>(dropped));
      passed_ -= dropped;
    } while (std::ssize(samples_) < window_ && reader_.Read(samples_));
    const int64_t filled = std::min<int64_t>(std::ssize(samples_), window_);
    if (filled < window_ && awaits_sound()) return std::nullopt;
    Require(filled > overlap_ || steps_ > 0, "it holds no samples");
    if (filled <= overlap_) return std::nullopt;
    const auto seconds = [&](int64_t offset) {
      return static_cast<double>(steps_ * hop_ + offset) / static_cast<double>(rate_);
    };
    Batch batch{{input_.Filled(std::span(samples_).first(ToSize(filled)), window_)},
                {{.file = path_, .start = seconds(0), .end = seconds(filled - overlap_)}},
                /*stackable=*/input_.axis > 0,
                /*restarts=*/steps_ == 0};
    ++steps_;
    passed_ = hop_;
    return batch;
  }

 private:
  std::string path_;
  SampleReader reader_;
  SoundInput input_;
  int64_t rate_;
  int64_t window_;
  int64_t hop_;
  int64_t overlap_;  // What a window repeats of the one before it. The first has silence there.
  std::vector<float> samples_;
  int64_t passed_ = 0;  // Samples to drop before the next window.
  int64_t steps_ = 0;
};

// A model hears one rate. If nothing says which, files that disagree cannot all be right.
int64_t RateForModel(const ReadRequest& request, int64_t own_rate) {
  if (request.recipe.rate) return *request.recipe.rate;
  std::optional<int64_t>& first_rate = request.series.first_rate;
  if (!first_rate) first_rate = own_rate;
  Require(own_rate == *first_rate,
          "its rate is {} Hz, but the first sound's is {} Hz; give the model's rate with --rate, and each is resampled",
          own_rate, *first_rate);
  return own_rate;
}

// Without windows, a piece is a whole recording.
std::unique_ptr<Reader> OpenSamples(const ReadRequest& request, SoundSource source, bool is_piece) {
  const SoundDecoder* decoder = source.decoder.get();
  const Recipe& recipe = request.recipe;
  const SoundInput input = InContext([&] { return request.ForInput(); }, [&] { return SoundInput(request); });
  const int64_t rate = RateForModel(request, decoder->rate());
  const int64_t fixed = input.shape[input.axis];
  const int64_t window = recipe.window.value_or(fixed);
  Require(fixed < 0 || (fixed == window && fixed > 0), "{}: a window of {} samples does not fit; leave out --window",
          request.ForInput(), window);
  Require(window > 0 || !recipe.hop, "--hop needs --window");
  const std::string description =
      fmt::format("{}, {} Hz {}", decoder->Description(), decoder->rate(),
                  rate == decoder->rate() ? "as it is" : fmt::format("resampled to {}", rate));
  SampleReader reader(std::move(source), rate, is_piece && window > 0);
  const int64_t hop = recipe.hop.value_or(window);
  request.Tell(fmt::format("{}, {} (change with --rate, --window, --hop)", description,
                           window > 0         ? fmt::format("windows of {} samples every {}", window, hop)
                           : reader.is_live() ? "all at once when it ends"
                                              : "all at once"));
  if (window > 0) return std::make_unique<WindowReader>(request.path, std::move(reader), input, rate, window, hop);

  std::vector<float> samples;
  while (reader.Read(samples)) RequireMachineCanHold(3 * int64_t{sizeof(float)} * std::ssize(samples));
  Require(!samples.empty(), "it holds no samples");
  return ReaderOfOne(Reader::kArray, {{input.Filled(samples, std::ssize(samples))},
                                      {{request.path}},
                                      /*stackable=*/input.axis > 0,
                                      /*restarts=*/true});
}

}  // namespace

std::unique_ptr<Reader> OpenSound(const ReadRequest& request, std::unique_ptr<ByteStream> stream,
                                  std::optional<SoundFormat> format) {
  return OpenSamples(request, {std::move(stream), format}, /*is_piece=*/false);
}

std::unique_ptr<Reader> OpenSoundPieces(const ReadRequest& request, const SoundPiece& first) {
  request.series.contents.sound = true;
  Require(first.format.rate > 0 || request.recipe.rate,
          "it is taken for sound, but nothing says its rate; give that, or the model's with --rate. An array for the "
          "model itself needs all its axes");
  return OpenSamples(request, SourceOf(first, request.recipe.rate.value_or(0)), /*is_piece=*/true);
}

}  // namespace edgeinfer
