#include <fcntl.h>
#include <unistd.h>

#include <new>

#include "base/memory.h"
#include "base/stream_stopped.h"
#include "base/usage_error.h"
#include "cli/edition.h"
#include "cli/output/console.h"
#include "kernels/platform/cpu.h"

#ifdef __arm__
#include <sys/auxv.h>

// Runs before any other constructor, and uses no floating-point register, so that it gets this far.
__attribute__((constructor(101), target("general-regs-only"))) static void RefuseProcessorsWithoutNeon() {
  constexpr unsigned long kNeeded = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  if ((getauxval(AT_HWCAP) & kNeeded) == kNeeded) return;
  static constexpr char kMessage[] =
      "edgeinfer: this processor lacks NEON or VFPv4, which edgeinfer needs. It runs on the Raspberry Pi 2, Zero 2 and "
      "later, but not on the Pi 1 or Zero.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  _exit(edgeinfer::kExitFailure);
}
#endif

// Otherwise the first file that is opened would take the number of a closed one, and receive the messages.
static void OpenStandardStreams() {
  int descriptor = 0;
  while ((descriptor = open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO) continue;
  close(descriptor);
}

int main(int argc, char** argv) {
  using namespace edgeinfer;
  OpenStandardStreams();
  std::string subject;
  try {
    int status = kExitUsage;
    std::optional<Options> options = ParseCommandLine(argc, argv, status);
    if (!options) return status;
    options->model = ModelFileOf(options->model);
    if (!options->model.empty()) subject = options->model + ": ";
    if (!CpuIsKnown()) {
      Note(
          "warning: cannot identify the processor, so convolutions and matrix products use slow plain kernels; "
          "make /proc/cpuinfo and /sys/devices/system/cpu readable");
    }
    if (options->session.kernels.half_precision && !HasHalfArithmetic())
      Note("this processor has no half-precision arithmetic, so --precision fp16 has no effect and float32 is used");
    LimitMemory(options->max_memory);
    return options->command(*options);
  } catch (const Error& error) {
    Note("{}", error.what());
  } catch (const UsageError& error) {
    Note("{}", error.what());
    return kExitUsage;
  } catch (const StreamStopped&) {
    Note("{}the run was cancelled", subject);
  } catch (const std::bad_alloc&) {
    Note("{}out of memory", subject);
  } catch (const std::exception& error) {
    Note("{}{}", subject, error.what());
  }
  return kExitFailure;
}
