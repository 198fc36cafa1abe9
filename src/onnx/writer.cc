// Saves a model:
//   1. Give every value a unique name.
//   2. Encode the graph as pieces that point at the weights, so that none is copied.
//   3. If weights go to a data file, write that first, under a name that holds no other data.
//   4. Rename the model into place last, so that a failure at any point leaves the old one usable.
#include "onnx/writer.h"

#include <onnx-ml.pb.h>

#include <filesystem>
#include <limits>

#include "base/checked.h"
#include "onnx/naming.h"
#include "onnx/tensor_codec.h"
#include "onnx/value_info_codec.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;
using onnx::AttributeProto;

constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();
// Other tools' shape inference reads only tensors that are stored inline, so small ones stay there.
constexpr int64_t kSmallestExternal = 1024;
constexpr int64_t kExternalAlignment = 64;
constexpr size_t kComparedAtOnce = 1 << 20;

struct AttributeEncoder {
  AttributeProto& proto;

  void operator()(int64_t value) const {
    proto.set_type(AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const Tensor& /*payload_is_added_later*/) const { proto.set_type(AttributeProto::TENSOR); }
  void operator()(const std::vector<int64_t>& values) const {
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(AttributeProto::FLOATS);
    proto.mutable_floats()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    proto.set_type(AttributeProto::STRINGS);
    for (const std::string& value : values) proto.add_strings(value);
  }
  void operator()(const AttributeReference& reference) const {
    Fail("attribute '{}' refers to '{}' outside a function", proto.name(), reference.name);
  }
  void operator()(const UnparsedAttribute& attribute) const { proto.ParseFromString(attribute.bytes); }
};

class ModelEncoder {
 public:
  // With a `data_file`, large tensors are collected in external() and the message points into that file.
  explicit ModelEncoder(std::string data_file = "") : data_file_(std::move(data_file)) {}

  const std::vector<Tensor>& external() const { return external_; }

  WireMessage Encode(const Model& model) {
    onnx::ModelProto proto;
    proto.ParseFromString(model.unparsed);
    // IR 3 needs every initializer among the inputs, and the 4-bit weights that rewrites make in opset 21 need IR 10.
    const auto standard = model.opsets.find("");
    const bool may_have_four_bits = standard != model.opsets.end() && standard->second >= 21;
    proto.set_ir_version(std::max<int64_t>(model.ir_version, may_have_four_bits ? 10 : 4));
    for (const auto& [domain, version] : model.opsets) {
      onnx::OperatorSetIdProto* entry = proto.add_opset_import();
      entry->set_domain(domain);
      entry->set_version(version);
    }
    for (const auto& [key, value] : model.metadata) {
      onnx::StringStringEntryProto* entry = proto.add_metadata_props();
      entry->set_key(key);
      entry->set_value(value);
    }
    WireMessage message(proto.SerializeAsString());
    message.AddField(onnx::ModelProto::kGraphFieldNumber, Encode(*model.graph));
    for (const Function& function : model.functions) {
      message.AddField(onnx::ModelProto::kFunctionsFieldNumber, WireMessage(function.bytes));
    }
    return message;
  }

 private:
  WireMessage Encode(const StoredTensor& stored) {
    if (data_file_.empty() || stored.tensor.byte_count() < kSmallestExternal ||
        stored.tensor.dtype() == DType::kString) {
      return EncodeTensor(stored);
    }
    const ExternalLocation location{data_file_, RoundUp(external_size_, kExternalAlignment)};
    external_.push_back(Tensor::Zeros(DType::kUint8, {location.offset - external_size_}));
    external_.push_back(RawPayload(stored.tensor));
    external_size_ = location.offset + external_.back().byte_count();
    return EncodeTensor(stored, &location);
  }

  WireMessage Encode(const Attribute& attribute) {
    AttributeProto proto;
    proto.set_name(attribute.name);
    std::visit(AttributeEncoder{proto}, attribute.value);
    proto.set_name(attribute.name);
    WireMessage message(proto.SerializeAsString());
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) {
      message.AddField(AttributeProto::kTFieldNumber, Encode(StoredTensor{"", *tensor, ""}));
    }
    return message;
  }

  WireMessage Encode(const Subgraph& subgraph) {
    AttributeProto proto;
    proto.set_name(subgraph.attribute);
    proto.set_type(AttributeProto::GRAPH);
    WireMessage message(proto.SerializeAsString());
    message.AddField(AttributeProto::kGFieldNumber, Encode(*subgraph.graph));
    return message;
  }

  WireMessage Encode(const Node& node) {
    onnx::NodeProto proto;
    proto.ParseFromString(node.unparsed);
    proto.set_op_type(node.op_type);
    if (!node.name.empty()) proto.set_name(node.name);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    if (!node.overload.empty()) proto.set_overload(node.overload);
    for (const Value* input : node.inputs()) proto.add_input(input != nullptr ? input->name : "");
    for (const Value* output : node.outputs()) proto.add_output(output != nullptr ? output->name : "");
    WireMessage message(proto.SerializeAsString());
    constexpr int kField = onnx::NodeProto::kAttributeFieldNumber;
    for (const Attribute& attribute : node.attributes) message.AddField(kField, Encode(attribute));
    for (const Subgraph& subgraph : node.subgraphs()) message.AddField(kField, Encode(subgraph));
    return message;
  }

  WireMessage Encode(const Graph& graph) {
    onnx::GraphProto proto;
    proto.ParseFromString(graph.unparsed);
    proto.set_name(graph.name.empty() ? "graph" : graph.name);
    for (const Value* input : graph.inputs()) *proto.add_input() = EncodeValueInfo(*input->declared);
    for (const ValueInfo& info : graph.output_infos) *proto.add_output() = EncodeValueInfo(info);
    for (const Node& node : graph.nodes()) {
      for (const Value* value : node.outputs()) {
        if (value == nullptr || !value->declared || value->is_graph_output()) continue;
        value->declared->name = value->name;
        *proto.add_value_info() = EncodeValueInfo(*value->declared);
      }
    }
    WireMessage message(proto.SerializeAsString());
    for (const Node& node : graph.nodes()) message.AddField(onnx::GraphProto::kNodeFieldNumber, Encode(node));
    for (const Value& leaf : graph.leaves()) {
      if (leaf.initializer() == nullptr) continue;
      message.AddField(onnx::GraphProto::kInitializerFieldNumber,
                       Encode(StoredTensor{leaf.name, *leaf.initializer(), leaf.unparsed}));
    }
    return message;
  }

  std::string data_file_;
  std::vector<Tensor> external_;
  int64_t external_size_ = 0;
};

void NameForFile(Model& model) {
  AssignFileNames(*model.graph);
  // Naming may have added an Identity to a model that used only other domains.
  const auto& nodes = model.graph->nodes();
  if (!nodes.empty() && nodes.back().Is("Identity")) model.opsets.emplace("", kFallbackOpset);
}

std::string Flatten(const WireMessage& message) {
  Require(message.size() <= kLargestMessage, "it would be over protobuf's limit of 2 GB; save it to a file instead");
  std::string bytes;
  bytes.reserve(ToSize(message.size()));
  for (const ByteSpan piece : message.Pieces()) bytes += AsText(piece);
  return bytes;
}

bool FileHolds(const fs::path& path, const std::vector<Tensor>& pieces) {
  if (!fs::is_regular_file(path)) return false;
  const InputFile file(path);
  int64_t size = 0;
  for (const Tensor& piece : pieces) size += piece.byte_count();
  if (size != file.stamp().size) return false;
  std::vector<std::byte> block;
  int64_t offset = 0;
  for (const Tensor& piece : pieces) {
    for (ByteSpan rest = piece.byte_span(); !rest.empty(); rest = rest.subspan(block.size())) {
      block.resize(std::min(rest.size(), kComparedAtOnce));
      file.Read(offset, block);
      if (AsText(block) != AsText(rest.first(block.size()))) return false;
      offset += std::ssize(block);
    }
  }
  return true;
}

// Two files cannot be replaced in one step, and an old model may need the old data until its own rename. So a data
// file is never overwritten: different data takes the next free name.
fs::path ChooseDataPath(const std::string& model_path, const std::vector<Tensor>& pieces) {
  fs::path path = model_path + ".data";
  for (int number = 2; fs::exists(fs::symlink_status(path)) && (fs::is_symlink(path) || !FileHolds(path, pieces));
       ++number) {
    path = fmt::format("{}.{}.data", model_path, number);
  }
  return path;
}

void WriteAll(AtomicFile& file, const WireMessage& message) {
  for (const ByteSpan piece : message.Pieces()) file.Write(piece);
}

}  // namespace

std::string SerializeModel(Model& model) {
  NameForFile(model);
  return Flatten(ModelEncoder().Encode(model));
}

void RequireNotExternalData(const Model& model, const std::string& path) {
  for (const std::string& data : model.external_files) {
    Require(!SameFile(data, path), "{}: saving there would replace the model's external data; choose another name",
            path);
  }
}

int64_t SaveModel(Model& model, const std::string& path) {
  RequireNotExternalData(model, path);
  NameForFile(model);
  AtomicFile file(path);
  const WireMessage whole = ModelEncoder().Encode(model);
  ModelEncoder survey("unnamed");
  survey.Encode(model);
  if (survey.external().empty() || (model.external_files.empty() && whole.size() <= kLargestMessage)) {
    WriteAll(file, whole);
    file.Commit();
    return whole.size();
  }
  const fs::path data_path = ChooseDataPath(FollowLinks(path), survey.external());
  const WireMessage message = ModelEncoder(data_path.filename()).Encode(model);
  WriteAll(file, message);
  int64_t size = message.size();
  for (const Tensor& piece : survey.external()) size += piece.byte_count();
  const bool data_is_new = !fs::exists(data_path);
  if (data_is_new) {
    AtomicFile data(data_path);
    for (const Tensor& piece : survey.external()) data.Write(piece.byte_span());
    data.Commit();
  }
  try {
    file.Commit();
  } catch (const Error&) {
    std::error_code ignored;
    if (data_is_new) fs::remove(data_path, ignored);
    throw;
  }
  return size;
}

std::string SerializeTensorProto(const NamedTensor& tensor) {
  return Flatten(EncodeTensor({tensor.name, tensor.tensor, ""}));
}

}  // namespace edgeinfer
