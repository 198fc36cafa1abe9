#include "edgeinfer/generate.h"

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"
#include "generate/generator.h"
#include "runtime/cancellation.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

struct ei_generator {
  ei_generator(const ModelSource& source, const ei_generator_options& options)
      : generator(source, {.threads = static_cast<int>(options.threads)}, options.context) {}

  Generator generator;
  Cancellation cancellation;
  ei_poll_function poll = nullptr;
  void* poll_context = nullptr;
};

namespace {

GenerationOptions ReadGenerationOptions(const void* callers) {
  const auto config = ReadStruct<ei_generation_config>(callers, "ei_generation_config");
  RequireKnownFlags(config.flags, EI_GENERATE_OWN_STOP_TOKENS, "ei_generation_config");
  RequireArgument(config.stop_token_count <= EI_MAX_STOP_TOKENS,
                  "ei_generation_config: {} stop tokens are more than {}", config.stop_token_count, EI_MAX_STOP_TOKENS);
  const bool has_own = (config.flags & EI_GENERATE_OWN_STOP_TOKENS) != 0;
  RequireArgument(has_own || config.stop_token_count == 0,
                  "ei_generation_config: stop tokens need the flag EI_GENERATE_OWN_STOP_TOKENS");
  GenerationOptions options;
  if (config.max_new_tokens > 0) options.max_new_tokens = config.max_new_tokens;
  if (has_own) options.stop_tokens.emplace(config.stop_tokens, config.stop_tokens + config.stop_token_count);
  options.sampling = {config.repetition_penalty != 0 ? config.repetition_penalty : 1, config.temperature, config.top_k,
                      config.top_p != 0 ? config.top_p : 1, config.seed};
  return options;
}

}  // namespace

ei_status ei_generator_create(const ei_source* source, const ei_generator_options* options, ei_generator** generator) {
  return Guarded([&] {
    RequirePointer(source, "source");
    RequirePointer(generator, "generator");
    const auto fields = ReadStruct<ei_generator_options>(options, "ei_generator_options");
    RequireArgument(fields.threads <= kMostThreads, "ei_generator_options: {} threads are more than the limit of {}",
                    fields.threads, kMostThreads);
    HandOver(std::make_unique<ei_generator>(source->source, fields), generator);
  });
}

void ei_generator_free(ei_generator* generator) { delete generator; }

size_t ei_generator_context(const ei_generator* generator) {
  return generator != nullptr ? static_cast<size_t>(std::min<int64_t>(generator->generator.context(), INT32_MAX)) : 0;
}

ei_status ei_generator_set_input(ei_generator* generator, const char* name, const ei_tensor_info* info,
                                 const void* data, size_t size) {
  return Guarded([&] {
    RequirePointer(generator, "generator");
    RequirePointer(name, "name");
    RequirePointer(info, "info");
    if (size > 0) RequirePointer(data, "data");
    Decoder& decoder = generator->generator.decoder();
    const auto set = [&] {
      const Tensor layout = LayoutFromInfo(ReadStruct<ei_tensor_info>(info, "ei_tensor_info"));
      const ByteSpan bytes(static_cast<const std::byte*>(data), size);
      CheckElements(layout, bytes);
      Tensor tensor(layout.dtype(), layout.shape());
      CopyElementsIn(bytes, tensor);
      decoder.SetInput(name, tensor);
    };
    CheckingArguments([&] { InContext([&] { return decoder.session().source().name(); }, set); });
  });
}

ei_status ei_generator_start(ei_generator* generator, const int32_t* prompt, size_t count,
                             const ei_generation_config* config) {
  return Guarded([&] {
    RequirePointer(generator, "generator");
    if (count > 0) RequirePointer(prompt, "prompt");
    std::vector<int32_t> tokens(count);
    if (count > 0) std::memcpy(tokens.data(), static_cast<const void*>(prompt), count * sizeof(int32_t));
    CheckingArguments([&] { generator->generator.Start(tokens, ReadGenerationOptions(config)); });
  });
}

size_t ei_generator_reused_tokens(const ei_generator* generator) {
  return generator != nullptr ? generator->generator.reused_tokens() : 0;
}

ei_status ei_generator_next(ei_generator* generator, int32_t* token) {
  return Guarded([&] {
    RequirePointer(generator, "generator");
    RequirePointer(token, "token");
    std::function<bool()> poll;
    if (generator->poll != nullptr) poll = [generator] { return generator->poll(generator->poll_context) != 0; };
    generator->cancellation.SetPoll(std::move(poll));
    const int32_t next = generator->generator.Next(&generator->cancellation).value_or(-1);
    std::memcpy(static_cast<void*>(token), &next, sizeof next);
  });
}

void ei_generator_cancel(ei_generator* generator) {
  if (generator != nullptr) generator->cancellation.Cancel();
}

void ei_generator_resume(ei_generator* generator) {
  if (generator != nullptr) generator->cancellation.Resume();
}

void ei_generator_set_poll(ei_generator* generator, ei_poll_function poll, void* context) {
  if (generator == nullptr) return;
  generator->poll = poll;
  generator->poll_context = context;
}
