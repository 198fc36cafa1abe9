// Why a rewrite left a node on a slower path. The note stays with the node, for `inspect --kernels`.
#pragma once

#include <string>
#include <string_view>

#include "transforms/rewrite.h"

namespace edgeinfer {

// `path` names what the node did not get, such as "int8", and may be empty.
Outcome DeclineWithNote(Node& node, std::string_view path, std::string_view reason);

std::string NotesOf(const Node& node);

// Adds "path: reason" to a list, unless that has the reason already.
void AppendReason(std::string& reasons, std::string_view path, std::string_view reason);

}  // namespace edgeinfer
