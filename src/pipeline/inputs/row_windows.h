#pragma once

#include "pipeline/inputs/reader.h"

namespace edgeinfer {

// Slides --window over `rows`, which gives one row at a time as [1, columns]. A window is answered once it is full.
std::unique_ptr<Reader> OpenRowWindows(const ReadRequest& request, std::unique_ptr<Reader> rows);

}  // namespace edgeinfer
