// Text as editors and spreadsheets save it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace edgeinfer {

bool IsUtf16(ByteSpan bytes);

// Drops a byte-order mark, converts UTF-16 that has one, and ends every line with '\n' alone. Other bytes are kept as
// they are, so a caller that passes text on checks it with IsUtf8().
std::string DecodeText(ByteSpan bytes);

bool IsUtf8(std::string_view text);
void AppendUtf8(std::string& text, char32_t point);

std::string_view Trimmed(std::string_view text);
// Of the ASCII letters.
std::string Lowercase(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);

// For a message: in quotes, and shortened if it is long.
std::string Quoted(std::string_view text);

}  // namespace edgeinfer
