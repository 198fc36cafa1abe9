#include "media/sound/resampler.h"

#include <speex_resampler.h>

#include <new>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// On SpeexDSP's scale to 10. This is the cheapest filter that weakens aliases by 100 dB.
constexpr int kResamplingQuality = 5;

SpeexResamplerState* AsSpeex(const std::shared_ptr<void>& state) {
  return static_cast<SpeexResamplerState*>(state.get());
}

}  // namespace

Resampler::Resampler(int64_t from_rate, int64_t to_rate) : from_rate_(from_rate), to_rate_(to_rate) {
  if (from_rate == to_rate) return;
  SpeexResamplerState* state = speex_resampler_init(1, static_cast<spx_uint32_t>(from_rate),
                                                    static_cast<spx_uint32_t>(to_rate), kResamplingQuality, nullptr);
  if (state == nullptr) throw std::bad_alloc();
  speex_.reset(state, speex_resampler_destroy);
  speex_resampler_skip_zeros(state);
}

void Resampler::Push(std::span<const float> input, std::vector<float>& output) {
  if (!speex_) return void(output.insert(output.end(), input.begin(), input.end()));
  const size_t filled = output.size();
  auto taken = static_cast<spx_uint32_t>(input.size());
  auto made = static_cast<spx_uint32_t>(CeilDiv<int64_t>((std::ssize(input) + 1) * to_rate_, from_rate_));
  output.resize(filled + made);
  speex_resampler_process_float(AsSpeex(speex_), 0, input.data(), &taken, output.data() + filled, &made);
  EI_ASSERT(taken == input.size());
  output.resize(filled + made);
}

void Resampler::Finish(std::vector<float>& output) {
  if (speex_) Push(std::vector<float>(static_cast<size_t>(speex_resampler_get_input_latency(AsSpeex(speex_)))), output);
}

}  // namespace edgeinfer
