// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsNpz(ByteSpan bytes);

// In the archive's order. Takes what numpy.savez and numpy.savez_compressed write.
std::vector<NamedTensor> DecodeNpz(ByteSpan bytes);

// Reads an archive that may be larger than memory. Errors do not name the file; callers do.
class NpzFile {
 public:
  explicit NpzFile(const std::string& path);

  const std::vector<std::string>& names() const { return names_; }
  // Passes on one array, in blocks along its first axis. One in Fortran order, or of strings, comes whole.
  void ReadInBlocks(const std::string& name, const std::function<void(const Tensor&)>& take);

 private:
  std::shared_ptr<void> archive_;
  std::vector<std::string> names_;
  size_t file_bytes_;
};

std::string EncodeNpz(std::span<const NamedTensor> tensors);

}  // namespace edgeinfer
