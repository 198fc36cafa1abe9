// A small dot font of the printable ASCII characters, for labels on pictures.
#pragma once

#include <string>
#include <string_view>

namespace edgeinfer {

inline constexpr int kGlyphWidth = 5;
inline constexpr int kGlyphHeight = 9;  // The last two rows are below the baseline.

// One byte for each character of UTF-8 text. Those that the font lacks become an empty box.
std::string DrawableLetters(std::string_view text);

// For a byte of that result.
bool HasInk(char letter, int row, int column);

}  // namespace edgeinfer
