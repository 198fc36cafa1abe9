#include "cli/commands/bench.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/compare.h"
#include "base/text.h"
#include "cli/edition.h"
#include "cli/output/console.h"
#include "cli/output/profile_report.h"
#include "cli/system/interruption.h"
#include "cli/system/machine.h"

namespace edgeinfer {
namespace {

// getrusage() also counts what the parent held before exec, so it is only the fallback.
int64_t PeakResidentBytes() {
  if (const std::optional<int64_t> peak = ReadKilobytesField("/proc/self/status", "VmHWM:")) return *peak;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

// The largest difference from a float32 run, as a share of its output's largest value.
double PrecisionError(std::span<const Tensor* const> results, const ModelSource& source, std::span<const Tensor> inputs,
                      const Options& options) {
  constexpr double kUnbounded = std::numeric_limits<double>::infinity();
  SessionOptions exact = options.session;
  exact.kernels.half_precision = false;
  Session session(source, exact);
  const std::span<const Tensor* const> expected = options.bounds.Run(session, inputs);
  double worst = 0;
  for (size_t k = 0; k < results.size(); ++k) {
    const Tensor& got = *results[k];
    const Tensor& want = *expected[k];
    if (!IsFloat(want.dtype())) continue;
    if (!got.SameTypeAndShape(want)) return kUnbounded;
    const double scale = LargestMagnitude(want);
    for (int64_t i = 0; i < want.count(); ++i) {
      if (got.Real(i) == want.Real(i) || !std::isfinite(want.Real(i))) continue;
      worst = std::isfinite(got.Real(i)) ? std::max(worst, std::abs(got.Real(i) - want.Real(i)) / scale) : kUnbounded;
    }
  }
  return worst;
}

}  // namespace

Timing SummarizeTimes(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return {times[0], (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2,
          times[times.size() - 1 - times.size() / 100], PeakResidentBytes()};
}

void PrintTiming(const Timing& timing, const char* runs, double load_ms, const Session& session, const Options& options,
                 const Json::Members& more) {
  if (options.json) {
    Json::Members members = {{"load_ms", load_ms},
                             {"min_ms", timing.least},
                             {"median_ms", timing.median},
                             {"p99_ms", timing.p99},
                             {"peak_rss_bytes", timing.peak_bytes},
                             {"runs", options.runs},
                             {"warmup", options.warmup},
                             {"threads", session.threads()}};
    members.insert(members.end(), more.begin(), more.end());
    if (options.profile) members.emplace_back("profile", ProfileAsJson(session.Profile(), options.runs));
    return Print("{}", Json::Object(members).text());
  }
  if (options.profile) PrintToStdout(DescribeProfile(session.Profile(), options.runs) + "\n");
  Print("{} {} on {} thread{}: min {:.3f} ms, median {:.3f} ms, p99 {:.3f} ms", options.runs, runs, session.threads(),
        session.threads() == 1 ? "" : "s", timing.least, timing.median, timing.p99);
  Print("load {:.1f} ms, peak memory {}", load_ms, FormatBytes(timing.peak_bytes));
}

int BenchCommand(const Options& options) {
  const ModelSource source = ModelSource::FromFile(options.model);
  if (options.inputs.empty() && BenchGeneration(source, options)) return kExitSuccess;
  Require(!options.prompt_tokens,
          "{}: --prompt-tokens is for a language model with a cache, without INPUT, and not in the minimal build",
          options.model);
  const Stopwatch loading;
  Session session(source, options.session);
  const double load_ms = loading.Milliseconds();
  const CtrlCScope ctrl_c;
  const std::vector<Tensor> inputs = ReadInputs(session, options);

  for (int i = 0; i < options.warmup; ++i) options.bounds.Run(session, inputs);
  if (options.profile) session.StartProfiling();
  std::vector<double> times(static_cast<size_t>(options.runs));
  std::span<const Tensor* const> results;
  for (double& time : times) {
    const Stopwatch running;
    results = options.bounds.Run(session, inputs);
    time = running.Milliseconds();
  }
  const Timing timing = SummarizeTimes(std::move(times));
  std::optional<double> precision_error;
  if (options.session.kernels.half_precision)
    precision_error = PrecisionError(results, session.source(), inputs, options);

  Json::Members more;
  if (precision_error) more.emplace_back("precision_error", precision_error);
  PrintTiming(timing, "runs", load_ms, session, options, more);
  if (options.json) return kExitSuccess;
  if (precision_error) Print("error against float32: {:.3g}% of an output's largest value", 100 * *precision_error);
  return kExitSuccess;
}

}  // namespace edgeinfer
