#pragma once

#include "base/json.h"

namespace edgeinfer {

// Lists and dictionaries of strings and numbers, as Python prints them.
JsonValue ParsePythonLiteral(std::string_view text);

}  // namespace edgeinfer
