#pragma once

#include <cstdint>

namespace edgeinfer {

// What the caller wants of one output.
enum class OutputUse : uint8_t {
  kRead,      // It lies in the arena, until the next run.
  kSkipped,   // The steps that only such outputs need do not run, and the result may be undefined.
  kDetached,  // It is computed in memory that the caller provides, if its shape is known ahead and a step makes it.
};

}  // namespace edgeinfer
