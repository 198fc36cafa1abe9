#include "support/crash_report.h"

#include <unistd.h>

#include <array>
#include <csignal>

namespace edgeinfer {
namespace {

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

std::array<struct sigaction, kFatalSignals.size()> earlier_actions;
std::string report;

void RestoreActions() {
  for (size_t i = 0; i < kFatalSignals.size(); ++i) sigaction(kFatalSignals[i], &earlier_actions[i], nullptr);
}

// On return the fault happens again, and meets the default action or a sanitizer's.
void PrintReport(int /*signal*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, report.data(), report.size());
  RestoreActions();
}

}  // namespace

ReportOnCrash::ReportOnCrash(const std::string& text) {
  report = "crashed on " + text;
  struct sigaction action = {};
  action.sa_handler = PrintReport;
  for (size_t i = 0; i < kFatalSignals.size(); ++i) sigaction(kFatalSignals[i], &action, &earlier_actions[i]);
}

ReportOnCrash::~ReportOnCrash() { RestoreActions(); }

}  // namespace edgeinfer
