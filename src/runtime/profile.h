#pragma once

#include <cstdint>
#include <string>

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

}  // namespace edgeinfer
