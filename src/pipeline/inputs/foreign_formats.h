// Inputs that people try and edgeinfer does not read. Each is refused with what to do instead.
#pragma once

#include <string>
#include <string_view>

namespace edgeinfer {

void RefuseUrl(std::string_view argument, const std::string& model);

// `start` is the file's first bytes.
void RefuseForeignFormat(std::string_view start, const std::string& path, const std::string& model);

}  // namespace edgeinfer
