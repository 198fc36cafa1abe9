// TensorProto to Tensor and back.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/deferred_tensor.h"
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
  std::shared_ptr<const DeferredTensor> deferred = nullptr;  // If so, `tensor` has no data.
};

class TensorDecoder {
 public:
  explicit TensorDecoder(SourceReader& reader) : reader_(reader) {}

  // `result.name` is set even when this fails. A tensor of more than `most_bytes` gets only its type and shape.
  void Decode(ByteRange bytes, StoredTensor& result, int64_t most_bytes = INT64_MAX, bool may_defer = false);
  // Makes a SparseTensorProto dense.
  void DecodeSparse(ByteRange bytes, StoredTensor& result);

  std::vector<std::string> ExternalFiles() const;

 private:
  // Opens its file, and checks that it lies within that.
  ByteRange FindExternal(const onnx::TensorProto& proto, const Tensor& layout);
  Tensor ReadExternal(const onnx::TensorProto& proto, const Tensor& layout);
  std::shared_ptr<const DeferredTensor> Defer(const Tensor& layout, ByteRange range, bool is_external) const;

  SourceReader& reader_;
  std::set<std::string> external_files_;
  // Only the latest stays open: a model may have a file for each weight.
  std::string open_path_;
  std::unique_ptr<InputFile> open_file_;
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
