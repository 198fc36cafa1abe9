#pragma once

#include "base/file.h"

namespace edgeinfer {

// Fails, with advice, if `bytes` are one of the things that people mistake for an ONNX model.
void RejectOtherFormats(ByteSpan bytes);

}  // namespace edgeinfer
