// Text as editors and spreadsheets save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "media/byte_order.h"
#include "media/byte_stream.h"

namespace edgeinfer {

bool IsUtf16(ByteSpan bytes);

// Drops a byte-order mark, converts UTF-16 that has one, and ends every line with '\n' alone. Other bytes are kept as
// they are, so a caller that passes text on checks it with IsUtf8().
class TextStream {
 public:
  explicit TextStream(ByteStream& bytes);

  // Waits for more, and appends what has arrived. Returns false at the end.
  bool Append(std::string& text);

 private:
  std::string TakeUtf16();

  ByteStream& bytes_;
  std::optional<ByteOrder> utf16_;
  bool after_return_ = false;
};

// The same for a whole file.
std::string DecodeText(ByteSpan bytes);

bool IsUtf8(std::string_view text);

// For a message: in quotes, and shortened if it is long.
std::string Quoted(std::string_view text);

}  // namespace edgeinfer
