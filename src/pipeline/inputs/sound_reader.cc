#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/memory.h"
#include "media/sound/resampler.h"
#include "media/sound/wav.h"
#include "pipeline/inputs/reader.h"

namespace edgeinfer {
namespace {

WavHeader TakeWavHeader(ByteStream& stream) {
  constexpr size_t kLargestHeader = 64'000'000;  // Cover art can be large.
  for (size_t least = 1;;) {
    const ByteSpan start = stream.Peek(least);
    if (const std::optional<WavHeader> header = ReadWavHeader(start)) return stream.Skip(header->data_offset), *header;
    Require(start.size() >= least && least < kLargestHeader,
            "the WAV file is truncated before its samples; save or copy it again");
    least = start.size() + 1;
  }
}

// Mono samples at the model's rate.
class SampleReader {
 public:
  SampleReader(std::unique_ptr<ByteStream> stream, const WavHeader& header, int64_t rate)
      : stream_(std::move(stream)),
        format_(header.format),
        bytes_left_(header.data_bytes),
        resampler_(format_.rate, rate) {}

  bool is_live() const { return stream_->is_live(); }

  // Appends what has arrived, or returns false after the end.
  bool Read(std::vector<float>& samples) {
    constexpr int64_t kMostFrames = 4096;
    if (ended_) return false;
    const auto frame = static_cast<int64_t>(format_.frame_bytes());
    const int64_t wanted = std::min(bytes_left_.value_or(INT64_MAX), kMostFrames * frame);
    const ByteSpan arrived = wanted >= frame ? stream_->Peek(format_.frame_bytes()) : ByteSpan();
    const int64_t size = std::min<int64_t>(wanted, std::ssize(arrived)) / frame * frame;
    ended_ = size == 0;
    if (ended_) {
      Require(is_live() || bytes_left_.value_or(0) < frame,
              "the WAV file is truncated: {} bytes of samples are missing; save or copy it again",
              bytes_left_.value_or(0));
      resampler_.Finish(samples);
      return true;
    }
    mono_.clear();
    AppendMono(arrived.first(ToSize(size)), format_, mono_);
    stream_->Skip(ToSize(size));
    if (bytes_left_) *bytes_left_ -= size;
    resampler_.Push(mono_, samples);
    return true;
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  SoundFormat format_;
  std::optional<int64_t> bytes_left_;
  Resampler resampler_;
  std::vector<float> mono_;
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

  std::optional<Batch> Next(int64_t /*most_items*/) override {
    do {
      const int64_t dropped = std::min<int64_t>(passed_, std::ssize(samples_));
      samples_.erase(samples_.begin(), samples_.begin() + static_cast<ptrdiff_t>(dropped));
      passed_ -= dropped;
    } while (std::ssize(samples_) < window_ && reader_.Read(samples_));
    const int64_t filled = std::min<int64_t>(std::ssize(samples_), window_);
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

std::string Describe(const SoundFormat& format, int64_t rate) {
  return fmt::format("{}-bit {}, {} Hz {}", format.sample_bytes * 8,
                     format.channels == 1 ? "mono" : fmt::format("mixed from {} channels", format.channels),
                     format.rate, rate == format.rate ? "as it is" : fmt::format("resampled to {}", rate));
}

}  // namespace

std::unique_ptr<Reader> OpenSound(const ReadRequest& request, std::unique_ptr<ByteStream> stream,
                                  std::optional<SoundFormat> format) {
  const WavHeader header = format ? WavHeader{*format} : TakeWavHeader(*stream);
  const Recipe& recipe = request.recipe;
  const SoundInput input = InContext([&] { return request.ForInput(); }, [&] { return SoundInput(request); });
  const int64_t rate = recipe.rate.value_or(header.format.rate);
  const int64_t fixed = input.shape[input.axis];
  const int64_t window = recipe.window.value_or(fixed);
  Require(fixed < 0 || (fixed == window && fixed > 0), "{}: a window of {} samples does not fit; leave out --window",
          request.ForInput(), window);
  Require(window > 0 || !recipe.hop, "--hop needs --window");
  SampleReader reader(std::move(stream), header, rate);
  const int64_t hop = recipe.hop.value_or(window);
  request.Tell(fmt::format("{}, {} (change with --rate, --window, --hop)", Describe(header.format, rate),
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

}  // namespace edgeinfer
