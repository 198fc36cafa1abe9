#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands/self_test.h"
#include "cli/options.h"
#include "cli/output/console.h"
#include "cli/system/machine.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/platform/cpu.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {
namespace {

constexpr int kProgramBits = 8 * sizeof(void*);

std::vector<std::string> Advise(const Machine& machine) {
  std::vector<std::string> advice;
  if (kProgramBits == 32 && (machine.kernel_bits == 64 || CpuRuns64Bit())) {
    advice.push_back(fmt::format(
        "this is a 32-bit program on a 64-bit CPU. It works, but the aarch64 build has twice the vector registers and "
        "no 3 GB limit; {}",
        machine.kernel_bits == 64 ? "it is static, so it runs on this kernel as it is" : "it needs a 64-bit kernel"));
  }
  if (!CpuIsKnown())
    advice.emplace_back(
        "the processor could not be identified, so XNNPACK is off; make /proc/cpuinfo and /sys/devices/system/cpu "
        "readable");
  if (machine.throttling && !machine.throttling->causes.empty())
    advice.emplace_back("the board has been slowed down; check its power supply and cooling");
  if (machine.throttling && machine.throttling->voltage_only)
    advice.emplace_back("only under-voltage could be checked; to see heat as well, join the group 'video'");
  return advice;
}

std::string DescribeKernels() {
  return fmt::format("{}; our own loops for {}", XnnpackIsUsable() ? "XNNPACK, chosen for " + CoreName() : "no XNNPACK",
                     BestLoops().instruction_set);
}

void PrintText(const Machine& machine, const std::vector<SelfTestResult>& tests) {
  std::string throttling = "not exposed by this board";
  if (machine.throttling) throttling = Join(machine.throttling->causes, ", ");
  if (throttling.empty()) throttling = machine.throttling->voltage_only ? "no under-voltage now" : "none";
  std::vector<std::vector<std::string>> rows = {
      {"edgeinfer", fmt::format("{}, {}-bit", EDGEINFER_VERSION, kProgramBits)},
      {"board", machine.board.value_or("unknown")},
      {"cores", fmt::format("{} x {} ({} usable)", CoreCount(), CoreName(), UsableCores())},
      {"features", Join(CpuFeatures(), " ")},
      {"kernel", fmt::format("{}, {}-bit", machine.kernel, machine.kernel_bits)},
      {"page size", fmt::format("{} KB", machine.page_size / 1024)},
      {"memory",
       FormatBytes(machine.memory_bytes) +
           (machine.available_bytes ? fmt::format(" ({} available)", FormatBytes(*machine.available_bytes)) : "")},
      {"throttling", throttling + (machine.temperature ? fmt::format("; {:.0f} C", *machine.temperature) : "")},
      {"kernels", DescribeKernels()}};
  PrintToStdout(FormatTable(rows, "ll") + "\nself-test against the reference kernels:\n");
  rows.clear();
  for (const SelfTestResult& test : tests)
    rows.push_back({"", test.failure ? "FAILED" : "ok", test.subject, test.failure.value_or(Join(test.kernels, ", "))});
  PrintToStdout(FormatTable(rows, "llll"));
  for (const std::string& line : Advise(machine)) Print("\nnote: {}", line);
}

Json AsJson(const Machine& machine, const std::vector<SelfTestResult>& tests) {
  const Json results = Json::Array(tests.size(), [&](size_t i) {
    return Json::Object(
        {{"subject", tests[i].subject}, {"kernels", Json::Array(tests[i].kernels)}, {"failure", tests[i].failure}});
  });
  return Json::Object({{"version", EDGEINFER_VERSION},
                       {"program_bits", kProgramBits},
                       {"board", machine.board},
                       {"core", CoreName()},
                       {"cores", CoreCount()},
                       {"usable_cores", UsableCores()},
                       {"features", Json::Array(CpuFeatures())},
                       {"kernel", machine.kernel},
                       {"kernel_bits", machine.kernel_bits},
                       {"page_size", machine.page_size},
                       {"memory_bytes", machine.memory_bytes},
                       {"available_bytes", machine.available_bytes},
                       {"throttling", machine.throttling ? Json::Array(machine.throttling->causes) : Json()},
                       {"temperature", machine.temperature},
                       {"kernels", DescribeKernels()},
                       {"self_test", results},
                       {"notes", Json::Array(Advise(machine))}});
}

}  // namespace

int DoctorCommand(const Options& options) {
  const Machine machine;
  const std::vector<SelfTestResult> tests = RunSelfTest();
  options.json ? Print("{}", AsJson(machine, tests).text()) : PrintText(machine, tests);
  return std::any_of(tests.begin(), tests.end(), [](const SelfTestResult& test) { return test.failure.has_value(); })
             ? kExitFailure
             : kExitSuccess;
}

}  // namespace edgeinfer
