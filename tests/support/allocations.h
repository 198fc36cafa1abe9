#pragma once

#include <cstdint>

namespace edgeinfer {

// How many times this process has allocated, through C or C++, XNNPACK included.
int64_t AllocationCount();

}  // namespace edgeinfer
