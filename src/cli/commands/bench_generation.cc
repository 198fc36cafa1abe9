// `bench` for a language model: a prompt, and then one token per run.
#include "cli/commands/bench.h"
#include "cli/edition.h"
#include "cli/output/console.h"
#include "cli/output/profile_report.h"
#include "cli/system/interruption.h"
#include "generate/generator.h"
#include "runtime/cancellation.h"

namespace edgeinfer {

bool BenchGeneration(const ModelSource& source, const Options& options) {
  constexpr int kUsualPrompt = 32;
  if (!IsLanguageModel(source)) return false;
  const Stopwatch loading;
  Generator generator(source, options.session);
  const double load_ms = loading.Milliseconds();

  const int count = options.prompt_tokens.value_or(kUsualPrompt);
  Require(count + options.warmup + options.runs <= generator.context(),
          "{}: its context holds {} tokens, which is fewer than --prompt-tokens, --warmup and --runs together",
          source.name(), generator.context());
  // The time does not depend on the tokens, and any vocabulary has these.
  std::vector<int32_t> prompt(static_cast<size_t>(count));
  for (size_t i = 0; i < prompt.size(); ++i) prompt[i] = static_cast<int32_t>(i % 7);
  generator.Start(prompt, {.stop_tokens = std::vector<int32_t>()});

  const CtrlCScope ctrl_c;
  const auto time_token = [&] {
    const Stopwatch running;
    options.bounds.cancellation->SetTimeout(options.bounds.timeout);
    generator.Next(options.bounds.cancellation);
    return running.Milliseconds();
  };
  const double prompt_ms = time_token();
  for (int i = 0; i < options.warmup; ++i) time_token();
  Session& session = generator.decoder().session();
  if (options.profile) session.StartProfiling();
  std::vector<double> times(static_cast<size_t>(options.runs));
  for (double& time : times) time = time_token();

  const Timing timing = SummarizeTimes(std::move(times));
  PrintTiming(timing, "tokens", load_ms, session, options,
              {{"prompt_tokens", count},
               {"prompt_ms", prompt_ms},
               {"cache_in_place", generator.decoder().has_cache_in_place()}});
  if (!options.json) {
    Print("a prompt of {} tokens took {:.1f} ms; then {:.1f} tokens per second", count, prompt_ms,
          1000 / timing.median);
  }
  return true;
}

}  // namespace edgeinfer
