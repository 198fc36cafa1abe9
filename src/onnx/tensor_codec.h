// TensorProto to Tensor and back.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "onnx/model_source.h"
#include "onnx/wire.h"

namespace onnx {
class TensorProto;
}

namespace edgeinfer {

struct StoredTensor {
  std::string name;
  Tensor tensor;
  std::string unparsed;
};

class TensorDecoder {
 public:
  explicit TensorDecoder(ModelSource source) : source_(std::move(source)) {}

  // `bytes` lie within the source. `result.name` is set even when this fails.
  void Decode(ByteSpan bytes, StoredTensor& result);
  // Makes a SparseTensorProto dense.
  void DecodeSparse(ByteSpan bytes, StoredTensor& result);

  std::vector<std::string> ExternalFiles() const;

 private:
  Tensor ReadExternal(const onnx::TensorProto& proto, const Tensor& layout);

  ModelSource source_;
  std::map<std::string, std::unique_ptr<FileBytes>> external_files_;
};

// The bytes of raw_data, which differ from those in memory only for types narrower than a byte.
Tensor RawPayload(const Tensor& tensor);

struct ExternalLocation {
  std::string file;
  int64_t offset = 0;
};

// With `external`, the message only points at the payload, which the caller writes.
WireMessage EncodeTensor(const StoredTensor& stored, const ExternalLocation* external = nullptr);

}  // namespace edgeinfer
