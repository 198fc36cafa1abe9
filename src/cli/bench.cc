#include <sys/resource.h>

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/machine.h"
#include "cli/outputs.h"

namespace edgeinfer {
namespace {

// getrusage() also counts what the parent held before exec, so it is only the fallback.
int64_t PeakResidentBytes() {
  if (const std::optional<int64_t> peak = ReadKilobytesField("/proc/self/status", "VmHWM:")) return *peak;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace

int BenchCommand(const Options& options) {
  const Stopwatch loading;
  Session session(ModelSource::FromFile(options.model), options.session);
  const double load_ms = loading.Milliseconds();
  const std::vector<Tensor> inputs = ReadInputs(session, options);

  for (int i = 0; i < options.warmup; ++i) session.Run(inputs);
  if (options.profile) session.StartProfiling();
  std::vector<double> times(static_cast<size_t>(options.runs));
  for (double& time : times) {
    const Stopwatch running;
    session.Run(inputs);
    time = running.Milliseconds();
  }
  std::sort(times.begin(), times.end());
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double p99 = times[times.size() - 1 - times.size() / 100];
  const int64_t peak = PeakResidentBytes();

  if (options.json) {
    Json::Members members = {
        {"load_ms", load_ms},     {"min_ms", times[0]},   {"median_ms", median},      {"p99_ms", p99},
        {"peak_rss_bytes", peak}, {"runs", options.runs}, {"warmup", options.warmup}, {"threads", session.threads()}};
    if (options.profile) members.emplace_back("profile", ProfileAsJson(session.Profile(), options.runs));
    Print("{}", Json::Object(members).text());
    return kExitSuccess;
  }
  if (options.profile) PrintToStdout(DescribeProfile(session.Profile(), options.runs) + "\n");
  Print("{} runs on {} thread{}: min {:.3f} ms, median {:.3f} ms, p99 {:.3f} ms", options.runs, session.threads(),
        session.threads() == 1 ? "" : "s", times[0], median, p99);
  Print("load {:.1f} ms, peak memory {}", load_ms, FormatBytes(peak));
  return kExitSuccess;
}

}  // namespace edgeinfer
