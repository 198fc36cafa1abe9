// A WAV file is a header before the same samples that a microphone gives, so one decoder serves both.
#include <miniaudio_decoders.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "media/sound/callback_stream.h"
#include "media/sound/formats.h"

namespace edgeinfer {
namespace {

using SampleConverter = void (*)(float* output, const void* input, size_t count);

template <typename Sample, void (*Convert)(float*, const Sample*, size_t)>
void ConvertSamples(float* output, const void* input, size_t count) {
  Convert(output, static_cast<const Sample*>(input), count);
}

SampleConverter ConverterFor(const SoundFormat& format) {
  constexpr SampleConverter kIntegers[] = {
      ConvertSamples<ma_uint8, ma_dr_wav_u8_to_f32>, ConvertSamples<ma_int16, ma_dr_wav_s16_to_f32>,
      ConvertSamples<ma_uint8, ma_dr_wav_s24_to_f32>, ConvertSamples<ma_int32, ma_dr_wav_s32_to_f32>};
  if (!format.is_float) return kIntegers[format.sample_bytes - 1];
  if (format.sample_bytes == sizeof(double)) return ConvertSamples<double, ma_dr_wav_f64_to_f32>;
  return [](float* output, const void* input, size_t count) { std::memcpy(output, input, count * sizeof(float)); };
}

struct PcmLayout {
  SoundFormat format;
  SampleConverter convert;
  bool is_wav = false;
  std::optional<uint64_t> bytes;  // Without it, the samples run to the end of the stream.
};

class PcmDecoder : public SoundDecoder {
 public:
  PcmDecoder(ByteStream& stream, const PcmLayout& layout) : stream_(stream), layout_(layout) {
    Declare(fmt::format("{}-bit", layout.format.sample_bytes * 8), layout.format.rate, layout.format.channels);
  }

 private:
  void Decode(std::vector<float>& samples) override {
    const size_t frame_bytes = layout_.format.frame_bytes();
    const uint64_t frames_left = (layout_.bytes.value_or(UINT64_MAX) - bytes_read_) / frame_bytes;
    samples.clear();
    if (frames_left == 0) return;
    const ByteSpan arrived = stream_.Peek(frame_bytes);
    if (arrived.size() < frame_bytes) return CheckEnd(arrived.size());

    const auto frames =
        static_cast<size_t>(std::min<uint64_t>({frames_left, arrived.size() / frame_bytes, kFramesAtOnce}));
    aligned_.resize(frames * frame_bytes / sizeof(double) + 1);
    std::memcpy(aligned_.data(), arrived.data(), frames * frame_bytes);
    stream_.Skip(frames * frame_bytes);
    bytes_read_ += frames * frame_bytes;
    samples.resize(frames * static_cast<size_t>(layout_.format.channels));
    layout_.convert(samples.data(), aligned_.data(), samples.size());
  }

  void CheckEnd(size_t spare_bytes) const {
    if (layout_.bytes) {
      Fail("the WAV file is truncated: {} bytes of samples are missing; save or copy it again",
           *layout_.bytes - bytes_read_ - spare_bytes);
    }
    const bool is_padding = layout_.is_wav && spare_bytes == 1 && bytes_read_ % 2 == 1;  // A chunk's size is even.
    Require(spare_bytes == 0 || is_padding, "it is truncated: it ends {} byte(s) into a frame of {}; {}", spare_bytes,
            layout_.format.frame_bytes(), layout_.is_wav ? "save or copy it again" : "check the format given to --raw");
  }

  ByteStream& stream_;
  PcmLayout layout_;
  uint64_t bytes_read_ = 0;
  std::vector<double> aligned_;
};

// What a recorder writes for the length when it cannot seek back: 0, or about the largest that 31 or 32 bits hold.
// arecord has 0x80000000, SoX 0x7ffff000 in whole frames, GStreamer 0x7fff0000 and FFmpeg 0xffffffff.
bool IsPlaceholderLength(const ma_dr_wav& wav) {
  constexpr uint64_t kSlack = 0x10000;
  const uint64_t bytes = wav.dataChunkDataSize;
  const auto is_just_under = [&](uint64_t limit) { return bytes <= limit && bytes >= limit - kSlack; };
  return bytes == 0 || (wav.container == ma_dr_wav_container_riff &&
                        (is_just_under(uint64_t{1} << 31) || is_just_under(uint64_t{1} << 32)));
}

// Leaves the stream at the first sample.
ma_dr_wav ReadWavHeader(ByteStream& stream) {
  struct Progress {
    CallbackStream stream;
    std::optional<ma_dr_wav_fmt> format_at_samples;
  } progress{CallbackStream(stream)};
  // Given the length 0xffffffff, the library would read to the end to measure it. It is shown no samples, and finds 0.
  const auto read = [](void* user, void* target, size_t count) -> size_t {
    auto& progress = *static_cast<Progress*>(user);
    return progress.format_at_samples ? 0 : static_cast<size_t>(progress.stream.Read(target, count));
  };
  const auto seek = [](void* user, int offset, ma_dr_wav_seek_origin origin) -> ma_bool32 {
    return static_cast<Progress*>(user)->stream.Seek(offset, origin == ma_dr_wav_seek_origin_start) ? 1 : 0;
  };
  const auto on_chunk = [](void* user, auto, auto, void*, const ma_dr_wav_chunk_header* chunk, auto,
                           const ma_dr_wav_fmt* format) -> ma_uint64 {
    if (ma_dr_wav_fourcc_equal(chunk->id.fourcc, "data") != 0)
      static_cast<Progress*>(user)->format_at_samples = *format;
    return 0;
  };
  ma_dr_wav wav;
  // It allocates only for metadata, which is not asked for, so there is nothing to release.
  if (ma_dr_wav_init_ex(&wav, read, seek, on_chunk, &progress, &progress, 0, nullptr) != 0) return wav;
  progress.stream.Rethrow();
  Require(!progress.stream.ended(), "the WAV file is truncated before its samples; save or copy it again");
  if (const auto& format = progress.format_at_samples; format && format->formatTag != 0)
    CheckSoundFormat({format->sampleRate, format->channels});
  Fail("the WAV file's header is damaged; save it again");
}

}  // namespace

std::unique_ptr<SoundDecoder> OpenWav(ByteStream& stream) {
  const ma_dr_wav wav = ReadWavHeader(stream);
  const int encoding = wav.translatedFormatTag;
  const bool is_a_law = encoding == MA_DR_WAVE_FORMAT_ALAW;
  const bool is_mu_law = encoding == MA_DR_WAVE_FORMAT_MULAW;
  const SoundFormat format{.rate = wav.sampleRate,
                           .channels = wav.channels,
                           .sample_bytes = is_a_law || is_mu_law ? 1 : (wav.bitsPerSample + 7) / 8,
                           .is_float = encoding == MA_DR_WAVE_FORMAT_IEEE_FLOAT};
  Require(encoding == MA_DR_WAVE_FORMAT_PCM || format.is_float || is_a_law || is_mu_law,
          "it is a compressed WAV file (encoding {}); save it as 16-bit PCM", encoding);
  CheckSoundFormat(format);
  Require(wav.fmt.blockAlign == format.frame_bytes(),
          "its header gives {} bytes to {} channel(s) of {} bits; save it as 16-bit PCM", wav.fmt.blockAlign,
          format.channels, format.sample_bytes * 8);

  PcmLayout layout{format, ConverterFor(format), /*is_wav=*/true};
  if (is_a_law) layout.convert = ConvertSamples<ma_uint8, ma_dr_wav_alaw_to_f32>;
  if (is_mu_law) layout.convert = ConvertSamples<ma_uint8, ma_dr_wav_mulaw_to_f32>;
  if (!IsPlaceholderLength(wav)) layout.bytes = wav.dataChunkDataSize;
  return std::make_unique<PcmDecoder>(stream, layout);
}

std::unique_ptr<SoundDecoder> OpenRawSound(ByteStream& stream, const SoundFormat& format) {
  CheckSoundFormat(format);
  return std::make_unique<PcmDecoder>(stream, PcmLayout{format, ConverterFor(format)});
}

}  // namespace edgeinfer
