#pragma once

#include <map>
#include <string>

#include "graph/model.h"

namespace edgeinfer {

// What a model says about itself: "producer_name", "producer_version", "domain", "version", "description",
// "graph_name" and "graph_description".
std::map<std::string, std::string, std::less<>> ModelProperties(const Model& model);

}  // namespace edgeinfer
