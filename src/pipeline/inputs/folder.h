#pragma once

#include <string>
#include <vector>

#include "pipeline/inputs/reader.h"

namespace edgeinfer {

// The pictures and sounds directly in a folder, or if it has none its arrays and tables, with 2.jpg before 10.jpg.
// Notes what it passed over, and fails if nothing is left.
std::vector<std::string> ListFolder(const std::string& folder, const PipelineOptions& options);

// For a file that is not open yet: what it may hold, by its ending.
void AddLikelyContent(const std::string& path, InputContents& contents);

}  // namespace edgeinfer
