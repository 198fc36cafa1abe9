// --profile, as text and as JSON. Times are per run.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "runtime/profile.h"

namespace edgeinfer {

std::string DescribeProfile(const std::vector<ProfileEntry>& entries, int64_t runs);
Json ProfileAsJson(const std::vector<ProfileEntry>& entries, int64_t runs);

}  // namespace edgeinfer
