#include "edgeinfer/pipeline.h"

#include <mutex>
#include <utility>

#include "base/text.h"
#include "capi/boundary.h"
#include "pipeline/answers/answer_json.h"
#include "pipeline/answers/findings.h"
#include "pipeline/flags.h"
#include "pipeline/pipeline.h"
#include "pipeline/recipe/model_folder.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

struct ei_pipeline {
  ei_pipeline(const std::string& model, const SessionArguments& arguments, PipelineOptions flags)
      : session(ModelSource::FromFile(FindModelFile(model)), arguments.ToOptions()), options(std::move(flags)) {
    options.cancellation = &cancellation;
    options.inputs_follow = true;
    options.on_note = [this](const std::string& text) { Note(text); };
    const ModelRecipe is_readable(session, options);
  }

  void Note(const std::string& text) {
    constexpr size_t kMostUnreadBytes = 64 << 10;
    const std::lock_guard lock(notes_mutex);
    if (notes.size() < kMostUnreadBytes) notes.append(Printable(text)).push_back('\n');
  }

  void ForgetAnswer() {
    answers.reset();
    findings.clear();
  }

  void Put(InputInMemory input) {
    ForgetAnswer();
    pipeline ? pipeline->Put(std::move(input)) : void(pipeline.emplace(session, options, std::move(input)));
  }

  bool Next() {
    ForgetAnswer();
    try {
      std::optional<Answers> next = pipeline ? pipeline->Next() : std::nullopt;
      if (!next) return false;
      findings = FindingsOf(*next);
      answers.emplace(std::move(*next));
      return true;
    } catch (const UsageError&) {
      pipeline.reset();  // Flags are checked against the first answer, so the next must be a first one again.
      throw;
    }
  }

  Cancellation cancellation;
  Session session;
  std::mutex notes_mutex;  // A stream's frames are prepared on another thread.
  std::string notes;
  std::string taken_notes;
  PipelineOptions options;
  std::optional<Pipeline> pipeline;  // From the first input on.
  std::optional<Answers> answers;
  std::vector<Finding> findings;
  std::string json;
};

namespace {

ByteSpan CheckedBytes(const void* data, size_t size) {
  if (size > 0) RequirePointer(data, "data");
  return {static_cast<const std::byte*>(data), size};
}

InputInMemory RawInput(const std::string& text, ByteSpan bytes) {
  const auto where = [&] { return fmt::format("the format {}", text); };
  return InContext(where, [&]() -> InputInMemory {
    const bool names_rate = text.find(':') != std::string::npos;
    const RawFormat format = ParseRawFormat(names_rate ? text : fmt::format("{}:{}", text, kLowestRate));
    if (const auto* frame = std::get_if<FrameFormat>(&format)) {
      Require(frame->pixels != PixelFormat::kMjpeg, "a JPEG frame is put as bytes");
      Require(std::cmp_less_equal(bytes.size(), FrameBytes(*frame)), "one frame has {} bytes, but {} were given",
              FrameBytes(*frame), bytes.size());
      return DecodeFrame(bytes, *frame);
    }
    SoundPiece piece{std::get<SoundFormat>(format), std::string(AsText(bytes))};
    Require(bytes.size() % piece.format.frame_bytes() == 0, "{} bytes are not a whole number of samples", bytes.size());
    if (!names_rate) piece.format.rate = 0;
    return piece;
  });
}

}  // namespace

ei_status ei_pipeline_open(const char* model, const char* const* flags, ei_pipeline** pipeline) {
  return Guarded([&] {
    RequirePointer(model, "model");
    RequirePointer(pipeline, "pipeline");
    std::vector<std::string_view> words;
    for (; flags != nullptr && *flags != nullptr; ++flags) words.emplace_back(*flags);
    SessionArguments arguments;
    PipelineOptions options;
    ParseFlags(words, arguments, options);
    HandOver(std::make_unique<ei_pipeline>(model, arguments, std::move(options)), pipeline);
  });
}

void ei_pipeline_free(ei_pipeline* pipeline) { delete pipeline; }

ei_status ei_pipeline_put_file(ei_pipeline* pipeline, const char* path) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    RequirePointer(path, "path");
    pipeline->Put(InputPath{path});
  });
}

ei_status ei_pipeline_put_bytes(ei_pipeline* pipeline, const void* bytes, size_t size) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    pipeline->Put(std::string(AsText(CheckedBytes(bytes, size))));
  });
}

ei_status ei_pipeline_put_raw(ei_pipeline* pipeline, const char* format, const void* data, size_t size) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    RequirePointer(format, "format");
    pipeline->Put(CheckingArguments([&] { return RawInput(format, CheckedBytes(data, size)); }));
  });
}

ei_status ei_pipeline_end_sound(ei_pipeline* pipeline) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    pipeline->ForgetAnswer();
    if (pipeline->pipeline) pipeline->pipeline->EndSound();
  });
}

void ei_pipeline_reset(ei_pipeline* pipeline) {
  if (pipeline == nullptr) return;
  pipeline->ForgetAnswer();
  pipeline->pipeline.reset();
}

ei_status ei_pipeline_next(ei_pipeline* pipeline, int32_t* has_answer) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    RequirePointer(has_answer, "has_answer");
    const int32_t answered = pipeline->Next() ? 1 : 0;
    std::memcpy(has_answer, &answered, sizeof answered);
  });
}

const char* ei_pipeline_json(ei_pipeline* pipeline) {
  const ei_status status = Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    if (!pipeline->answers) throw StatusError(EI_INVALID_ARGUMENT, "there is no answer; call ei_pipeline_next() first");
    pipeline->json = Json::Object(AnswersAsJson(*pipeline->answers, /*name_files=*/false)).text();
  });
  return status == EI_OK ? pipeline->json.c_str() : nullptr;
}

size_t ei_pipeline_finding_count(const ei_pipeline* pipeline) {
  return pipeline != nullptr ? pipeline->findings.size() : 0;
}

ei_status ei_pipeline_finding(const ei_pipeline* pipeline, size_t index, ei_finding* finding) {
  return Guarded([&] {
    RequirePointer(pipeline, "pipeline");
    RequirePointer(finding, "finding");
    RequireStructSize(finding, sizeof(ei_finding), "ei_finding");
    RequireArgument(index < pipeline->findings.size(), "there is no finding {}; the answer has {}", index,
                    pipeline->findings.size());
    const Finding& found = pipeline->findings[index];
    const Rectangle& box = found.place;
    const ei_finding fields = {
        sizeof fields, static_cast<uint32_t>(found.item), found.index, found.score, box.left, box.top, box.right,
        box.bottom};
    std::memcpy(static_cast<void*>(finding), &fields, sizeof fields);
  });
}

const char* ei_pipeline_label(const ei_pipeline* pipeline, size_t index) {
  return index < ei_pipeline_finding_count(pipeline) ? pipeline->findings[index].label.c_str() : nullptr;
}

const char* ei_pipeline_take_notes(ei_pipeline* pipeline) {
  if (pipeline == nullptr) return "";
  const std::lock_guard lock(pipeline->notes_mutex);
  pipeline->taken_notes = std::exchange(pipeline->notes, {});
  return pipeline->taken_notes.c_str();
}

void ei_pipeline_cancel(ei_pipeline* pipeline) {
  if (pipeline != nullptr) pipeline->cancellation.Cancel();
}

void ei_pipeline_resume(ei_pipeline* pipeline) {
  if (pipeline != nullptr) pipeline->cancellation.Resume();
}
