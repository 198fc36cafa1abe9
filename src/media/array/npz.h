// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsNpz(ByteSpan bytes);

// In the archive's order. Takes what numpy.savez and numpy.savez_compressed write.
std::vector<NamedTensor> DecodeNpz(ByteSpan bytes);

std::string EncodeNpz(std::span<const NamedTensor> tensors);

}  // namespace edgeinfer
