#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/memory.h"
#include "base/parse.h"
#include "cli/output/result_file.h"
#include "media/sound/wav_writer.h"
#include "media/text/text_file.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Voices that are packed for sherpa-onnx have it in their metadata, and Piper's in a file beside them.
std::optional<int64_t> PublishedRate(const Session& session) {
  for (const auto& [key, value] : session.model()->metadata()) {
    if (key == "sample_rate") return ParseNumber<int64_t>(value);
  }
  try {
    const JsonValue config = ParseJson(DecodeText(FileBytes(session.source().path() + ".json").bytes()));
    const JsonValue* audio = config.Find("audio");
    const JsonValue* rate = audio != nullptr ? audio->Find("sample_rate") : nullptr;
    return rate != nullptr ? ParseNumber<int64_t>(rate->text) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Of one item: the longest output that is a single row of samples.
Tensor SamplesAmong(const std::vector<NamedTensor>& outputs, const std::string& path) {
  Tensor longest;
  for (const auto& [name, tensor] : outputs) {
    const bool is_row = std::count(tensor.shape().begin(), tensor.shape().end(), tensor.count()) == 1;
    if ((IsFloat(tensor.dtype()) || tensor.dtype() == DType::kInt16) && is_row &&
        tensor.count() > std::max<int64_t>(longest.count(), 1))
      longest = tensor;
  }
  if (!longest.defined())
    Fail("{}: sound needs an output that is one row of samples, but {}; save them as .npz", path, ListOutputs(outputs));
  return longest;
}

// Joins the outputs of a recording's windows.
class ResultSound : public ResultFile {
 public:
  ResultSound(std::string path, int64_t rate) : path_(std::move(path)), rate_(rate) {}

  void Add(const Answers& answers) override {
    for (size_t index = 0; index < answers.items.size(); ++index) {
      const Item& item = answers.items[index];
      const Tensor row = SamplesAmong(answers.OutputsOfItem(index), path_);
      const int64_t count = row.count();
      Require(!item.start || InSamples(*item.start) == std::ssize(samples_),
              "{}: each window gives {} samples, so the windows must start that far apart; set --hop", path_, count);
      RequireMachineCanHold(3 * int64_t{sizeof(float)} * (std::ssize(samples_) + count));
      const double full_scale = row.dtype() == DType::kInt16 ? 32768 : 1;
      for (int64_t i = 0; i < count; ++i) samples_.push_back(static_cast<float>(row.Real(i) / full_scale));
      if (item.end) length_ = static_cast<size_t>(InSamples(*item.end));
    }
  }

  // The last window was filled up with silence.
  void Finish() override {
    samples_.resize(std::min(samples_.size(), length_));
    WriteFileAtomically(path_, AsBytes(InContext([&] { return path_; }, [&] { return EncodeWav(samples_, rate_); })));
  }

 private:
  int64_t InSamples(double seconds) const { return std::llround(seconds * static_cast<double>(rate_)); }

  std::string path_;
  int64_t rate_;
  std::vector<float> samples_;
  size_t length_ = SIZE_MAX;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultSound(const std::string& path, const Session& session, const Feed& feed) {
  Require(feed.files().size() <= 1, "{}: it can hold one sound, but there are {} inputs; run them one at a time", path,
          feed.files().size());
  const std::optional<int64_t> rate = feed.sound_rate() ? feed.sound_rate() : PublishedRate(session);
  if (!rate) throw UsageError(path + ": nothing says at what rate the model's sound plays; add --rate");
  CheckSoundFormat({.rate = *rate});
  return std::make_unique<ResultSound>(path, *rate);
}

}  // namespace edgeinfer
