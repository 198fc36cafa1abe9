// Bounds-checked integers from file headers, at any alignment.
#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/file.h"

namespace edgeinfer {

enum class ByteOrder { kLittle, kBig };

inline ByteSpan Slice(ByteSpan bytes, uint64_t offset, uint64_t length) {
  Require(offset <= bytes.size() && length <= bytes.size() - offset, "the file is truncated; save or copy it again");
  return bytes.subspan(static_cast<size_t>(offset), static_cast<size_t>(length));
}

// Of up to four bytes.
inline uint32_t ReadUnsigned(ByteSpan bytes, uint64_t offset, size_t width, ByteOrder order = ByteOrder::kLittle) {
  const ByteSpan field = Slice(bytes, offset, width);
  uint32_t value = 0;
  for (size_t i = 0; i < width; ++i)
    value = value << 8 | std::to_integer<uint32_t>(field[order == ByteOrder::kBig ? i : width - 1 - i]);
  return value;
}

}  // namespace edgeinfer
