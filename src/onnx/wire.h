// Field-level access to protobuf messages. Protobuf would copy every weight into a string, so the messages on the
// way to the weights are split here, and only what is left goes through the generated classes.
#pragma once

#include <google/protobuf/message_lite.h>

#include <initializer_list>
#include <string>
#include <variant>
#include <vector>

#include "base/tensor.h"
#include "onnx/model_source.h"

namespace edgeinfer {

struct WireField {
  int number;
  ByteRange bytes;
};

// Parses `bytes` into `rest`, except for the length-delimited fields in `held`, which are returned in file order.
std::vector<WireField> ParseExcept(SourceReader& reader, ByteRange bytes, std::initializer_list<int> held,
                                   google::protobuf::MessageLite& rest);

// A serialized message in pieces, which share the tensors' memory.
class WireMessage {
 public:
  WireMessage() = default;
  explicit WireMessage(std::string serialized_fields);
  explicit WireMessage(const Tensor& payload);

  void AddField(int number, WireMessage content);
  int64_t size() const { return size_; }
  std::vector<ByteSpan> Pieces() const;

 private:
  void Append(std::string bytes);

  std::vector<std::variant<std::string, Tensor>> pieces_;
  int64_t size_ = 0;
};

}  // namespace edgeinfer
