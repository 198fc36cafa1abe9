#pragma once

#include <string>
#include <vector>

namespace edgeinfer {

// The pictures and sounds directly in a folder, or if it has none its arrays and tables, with 2.jpg before 10.jpg.
// Says on stderr what it passed over, and fails if nothing is left.
std::vector<std::string> ListFolder(const std::string& folder);

}  // namespace edgeinfer
