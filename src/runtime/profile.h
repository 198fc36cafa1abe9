#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgeinfer {

// One step's totals over the runs since profiling began.
struct ProfileEntry {
  std::string name;
  std::string op_type;
  std::string kernel;  // "reference" marks a fallback.
  std::string output;
  int64_t calls = 0;
  int64_t nanoseconds = 0;  // For If, Loop and Scan, without their bodies' steps, which have entries of their own.
};

// One call of a step. The names are its program's.
struct TraceEvent {
  std::string_view name;
  std::string_view op_type;
  std::string_view kernel;
  int64_t start;  // On the steady clock, in nanoseconds.
  int64_t nanoseconds;
};

}  // namespace edgeinfer
