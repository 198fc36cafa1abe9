// The names of a model's classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/json.h"

namespace edgeinfer {

using Labels = std::vector<std::string>;

// Takes a name per line, with or without its number or its WordNet synset in front; or a list, or a map between numbers
// and names, in JSON or as Python prints it; or a table with a header; or a YOLO data.yaml. Spaces are kept, since one
// may be a letter of an alphabet.
Labels DecodeLabels(ByteSpan bytes);

// Only the list or the map.
Labels LabelsInDocument(std::string_view text);
Labels LabelsIn(const JsonValue& document);

// Without the spaces around each, and without the blank ones if there are too many. Empty unless `count` are left.
std::optional<Labels> ClassNames(const Labels& labels, int64_t count);

// "class 7" where there is no name.
std::string NameOfClass(const Labels& names, int64_t index);

}  // namespace edgeinfer
