// Reads a model from the outside in:
//   1. Split each message into its plain fields, which protobuf parses, and the ranges that hold graphs and tensors.
//   2. In a graph, define the inputs and initializers, then the nodes' outputs, and only then resolve what each node
//      reads, because a file's nodes may be in any order.
//   3. Read each weight straight into its tensor.
#include "onnx/reader.h"

#include <onnx-ml.pb.h>

#include <unordered_map>

#include "base/opaque.h"
#include "graph/walk.h"
#include "onnx/file_kind.h"
#include "onnx/tensor_codec.h"
#include "onnx/value_info_codec.h"

namespace edgeinfer {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// In bytes. Shapes, axes and scales, whose values inference may need, are smaller.
constexpr int64_t kLargestNonWeight = 1024;
// RejectOtherFormats() looks no further.
constexpr int64_t kSignatureBytes = 64;

std::string CanonicalDomain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Opsets ReadOpsets(const Repeated<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& entry : imports) {
    int64_t& version = opsets[CanonicalDomain(entry.domain())];
    version = std::max(version, entry.version());
  }
  return opsets;
}

// The names that one graph defines.
struct Scope {
  Graph& graph;
  const Opsets& opsets;
  const Scope* outer = nullptr;
  int depth = 0;
  std::unordered_map<std::string, Value*> values = {};

  Value* Find(const std::string& name) const {
    const auto found = values.find(name);
    if (found != values.end()) return found->second;
    return outer != nullptr ? outer->Find(name) : nullptr;
  }
};

class ModelReader {
 public:
  ModelReader(SourceReader& reader, std::vector<std::string>& problems, ReadWeights weights)
      : reader_(reader), tensors_(reader), problems_(problems), weights_(weights) {}

  Model Read(ByteRange bytes) {
    using Proto = onnx::ModelProto;
    Proto proto;
    const auto parts = ParseExcept(reader_, bytes, {Proto::kGraphFieldNumber, Proto::kFunctionsFieldNumber}, proto);
    const auto graphs = std::count_if(parts.begin(), parts.end(),
                                      [](const WireField& part) { return part.number == Proto::kGraphFieldNumber; });
    Require(graphs == 1, "this is not an ONNX model, or it is incomplete: it has {} graphs", graphs);
    Require(proto.ir_version() >= 3, "IR version {} is older than 3; export the model again", proto.ir_version());
    Require(proto.opset_import_size() > 0, "it names no opset, so it is probably truncated; download it again");

    Model model;
    model.ir_version = proto.ir_version();
    model.opsets = ReadOpsets(proto.opset_import());
    model.producer = proto.producer_name() + (proto.producer_version().empty() ? "" : " " + proto.producer_version());
    for (const auto& entry : proto.metadata_props()) model.metadata.emplace_back(entry.key(), entry.value());
    std::vector<Function> functions;
    for (const WireField& part : parts) {
      if (part.number == Proto::kGraphFieldNumber) {
        // Before IR 4 every initializer had to be listed as an input, which did not make it one.
        ReadGraph(part.bytes, {*model.graph, model.opsets}, /*defaults_are_inputs=*/model.ir_version >= 4);
      } else {
        functions.push_back(ReadFunction(part.bytes));
      }
    }
    model.SetFunctions(std::move(functions));
    model.external_files = tensors_.ExternalFiles();
    proto.clear_ir_version();
    proto.clear_opset_import();
    proto.clear_metadata_props();
    model.unparsed = proto.SerializeAsString();
    return model;
  }

 private:
  // A node whose inputs and attributes wait until every name of its graph is known, since nodes may be unsorted.
  struct PendingNode {
    Node* node;
    Repeated<std::string> inputs;
    std::vector<WireField> attributes;
  };

  template <typename Where, typename Body>
  void Attempt(const Where& where, const Body& body) {
    try {
      body();
    } catch (const Error& error) {
      problems_.push_back(fmt::format("{}: {}", where(), error.what()));
    }
  }

  void Define(Scope& scope, Value& value) {
    if (!scope.values.emplace(value.name, &value).second) {
      problems_.push_back(fmt::format("the value '{}' is defined twice; give each its own name", value.name));
    }
  }

  // An input that stands in for a value that was not read. If it could not be, the fault is thus reported only once.
  void DefinePlaceholder(Scope& scope, const std::string& name, const Tensor& layout = {}) {
    ValueInfo info{.name = name, .dtype = layout.dtype()};
    if (layout.defined()) info.shape.emplace();
    for (const int64_t size : layout.shape()) info.shape->push_back({.size = size});
    Define(scope, scope.graph.AddInput(std::move(info)));
  }

  Value& Resolve(Scope& scope, const std::string& name, const Node* reader) {
    if (Value* value = scope.Find(name)) return *value;
    problems_.push_back(fmt::format("{} '{}', which no node, input or initializer defines",
                                    reader != nullptr ? ToString(*reader) + " reads" : "the graph returns", name));
    DefinePlaceholder(scope, name);
    return *scope.Find(name);
  }

  ValueInfo ReadValueInfo(const onnx::ValueInfoProto& proto) {
    ValueInfo info;
    info.name = proto.name();
    Attempt([&] { return fmt::format("value '{}'", proto.name()); }, [&] { info = DecodeValueInfo(proto); });
    return info;
  }

  void ReadLeaves(const GraphProto& proto, const std::vector<WireField>& parts, Scope& scope,
                  bool defaults_are_inputs) {
    const int64_t most_bytes = weights_ == ReadWeights::kShapesOnly && scope.depth == 0 ? kLargestNonWeight : INT64_MAX;
    std::vector<StoredTensor> initializers;
    std::unordered_map<std::string, size_t> index_by_name;
    for (const WireField& part : parts) {
      if (part.number == GraphProto::kNodeFieldNumber) continue;
      StoredTensor& stored = initializers.emplace_back();
      const bool dense = part.number == GraphProto::kInitializerFieldNumber;
      Attempt([&] { return fmt::format("initializer '{}'", stored.name); },
              [&] {
                dense ? tensors_.Decode(part.bytes, stored, most_bytes, weights_ == ReadWeights::kDeferLarge)
                      : tensors_.DecodeSparse(part.bytes, stored);
              });
      index_by_name.emplace(stored.name, initializers.size() - 1);
    }
    const auto define = [&](Value& value, StoredTensor& stored) {
      value.unparsed = std::move(stored.unparsed);
      Define(scope, value);
    };
    std::vector<bool> is_default(initializers.size());
    for (const auto& input : proto.input()) {
      const auto found = index_by_name.find(input.name());
      if (found != index_by_name.end() && defaults_are_inputs && initializers[found->second].deferred)
        initializers[found->second].tensor = DeferredReader(*initializers[found->second].deferred).ReadAll();
      if (found == index_by_name.end()) {
        Define(scope, scope.graph.AddInput(ReadValueInfo(input)));
      } else if (defaults_are_inputs && initializers[found->second].tensor.has_data()) {
        StoredTensor& stored = initializers[found->second];
        define(scope.graph.AddInput(ReadValueInfo(input), stored.tensor), stored);
        is_default[found->second] = true;
      }
    }
    for (size_t i = 0; i < initializers.size(); ++i) {
      StoredTensor& stored = initializers[i];
      if (is_default[i]) continue;
      if (stored.tensor.has_data()) {
        define(scope.graph.AddConstant(stored.name, stored.tensor), stored);
      } else if (stored.deferred) {
        Node& node = scope.graph.AddNode();
        node.domain = "edgeinfer";
        node.op_type = "Deferred";
        node.opset = 1;
        node.SetAttribute("tensor", ToOpaque(stored.deferred));
        Define(scope, node.AddOutput(stored.name));
      } else {
        DefinePlaceholder(scope, stored.name, stored.tensor);
      }
    }
  }

  void ReadGraph(ByteRange bytes, Scope scope, bool defaults_are_inputs) {
    Require(scope.depth <= kMaxNesting, "subgraphs are nested more than {} deep, which is the limit", kMaxNesting);
    GraphProto proto;
    std::vector<WireField> parts = ParseExcept(
        reader_, bytes,
        {GraphProto::kNodeFieldNumber, GraphProto::kInitializerFieldNumber, GraphProto::kSparseInitializerFieldNumber},
        proto);
    Graph& graph = scope.graph;
    graph.name = proto.name();
    ReadLeaves(proto, parts, scope, defaults_are_inputs);
    std::erase_if(parts, [](const WireField& part) { return part.number != GraphProto::kNodeFieldNumber; });
    ReadNodes(parts, scope);
    for (const auto& output : proto.output())
      graph.AddOutput(Resolve(scope, output.name(), nullptr), ReadValueInfo(output));
    for (const auto& hint : proto.value_info()) {
      const auto found = scope.values.find(hint.name());
      if (found == scope.values.end() || found->second->producer() == nullptr) continue;
      found->second->declared = std::make_unique<ValueInfo>(ReadValueInfo(hint));
    }
    proto.clear_name();
    proto.clear_input();
    proto.clear_output();
    proto.clear_value_info();
    graph.unparsed = proto.SerializeAsString();
  }

  void ReadNodes(const std::vector<WireField>& nodes, Scope& scope) {
    node_count_ += std::ssize(nodes);
    Require(node_count_ <= kMaxNodes, "it has at least {} nodes, and the limit is {}; split the model", node_count_,
            kMaxNodes);
    std::vector<PendingNode> pending;
    pending.reserve(nodes.size());
    scope.values.reserve(scope.values.size() + nodes.size());
    for (const WireField& field : nodes) pending.push_back(DeclareNode(field.bytes, scope));
    for (const auto& [node, inputs, attributes] : pending) {
      for (const std::string& name : inputs) {
        node->SetInput(node->input_count(), name.empty() ? nullptr : &Resolve(scope, name, node));
      }
      for (const WireField& attribute : attributes) ReadNodeAttribute(attribute.bytes, *node, scope);
    }
    Attempt([&] { return fmt::format("graph '{}'", scope.graph.name); }, [&] { SortNodes(scope.graph); });
  }

  PendingNode DeclareNode(ByteRange bytes, Scope& scope) {
    onnx::NodeProto proto;
    std::vector<WireField> attributes = ParseExcept(reader_, bytes, {onnx::NodeProto::kAttributeFieldNumber}, proto);
    Node& node = scope.graph.AddNode();
    node.name = proto.name();
    node.op_type = proto.op_type();
    node.domain = CanonicalDomain(proto.domain());
    node.overload = proto.overload();
    if (const auto found = scope.opsets.find(node.domain); found != scope.opsets.end()) node.opset = found->second;
    for (const std::string& name : proto.output()) {
      name.empty() ? node.AddOmittedOutput() : Define(scope, node.AddOutput(name));
    }
    PendingNode pending{&node, std::move(*proto.mutable_input()), std::move(attributes)};
    proto.clear_input();
    proto.clear_output();
    proto.clear_name();
    proto.clear_op_type();
    proto.clear_domain();
    proto.clear_overload();
    node.unparsed = proto.SerializeAsString();
    return pending;
  }

  std::vector<WireField> SplitAttribute(ByteRange bytes, AttributeProto& proto) {
    return ParseExcept(reader_, bytes,
                       {AttributeProto::kTFieldNumber, AttributeProto::kGFieldNumber,
                        AttributeProto::kSparseTensorFieldNumber, AttributeProto::kGraphsFieldNumber},
                       proto);
  }

  void ReadNodeAttribute(ByteRange bytes, Node& node, const Scope& scope) {
    AttributeProto proto;
    const std::vector<WireField> parts = SplitAttribute(bytes, proto);
    if (!parts.empty() && parts.back().number == AttributeProto::kGFieldNumber) {
      ReadGraph(parts.back().bytes, {node.AddSubgraph(proto.name()), scope.opsets, &scope, scope.depth + 1},
                /*defaults_are_inputs=*/false);
      return;
    }
    Attempt([&] { return fmt::format("{}: attribute '{}'", node, proto.name()); },
            [&] {
              node.attributes.push_back({proto.name(), ReadAttributeValue(bytes, proto, parts)});
            });
  }

  AttributeValue ReadAttributeValue(ByteRange bytes, const AttributeProto& proto, const std::vector<WireField>& parts) {
    if (!proto.ref_attr_name().empty()) return AttributeReference{proto.ref_attr_name()};
    if (!parts.empty()) {
      const int kind = parts.back().number;
      Require(kind == AttributeProto::kTFieldNumber || kind == AttributeProto::kSparseTensorFieldNumber,
              "a graph, or a list of graphs, is not supported here");
      StoredTensor stored;
      kind == AttributeProto::kTFieldNumber ? tensors_.Decode(parts.back().bytes, stored)
                                            : tensors_.DecodeSparse(parts.back().bytes, stored);
      return stored.tensor;
    }
    switch (proto.type()) {
      case AttributeProto::INT:
        return proto.i();
      case AttributeProto::FLOAT:
        return proto.f();
      case AttributeProto::STRING:
        return proto.s();
      case AttributeProto::INTS:
        return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case AttributeProto::STRINGS:
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      default:
        return UnparsedAttribute{std::string(AsText(reader_.View(bytes)))};
    }
  }

  Function ReadFunction(ByteRange bytes) {
    using Proto = onnx::FunctionProto;
    Proto proto;
    std::vector<WireField> parts =
        ParseExcept(reader_, bytes, {Proto::kNodeFieldNumber, Proto::kAttributeProtoFieldNumber}, proto);
    Function function{.domain = CanonicalDomain(proto.domain()),
                      .name = proto.name(),
                      .overload = proto.overload(),
                      .defaults = {},
                      .opsets = ReadOpsets(proto.opset_import()),
                      .body = std::make_unique<Graph>(),
                      .bytes = std::string(AsText(reader_.View(bytes)))};
    for (const WireField& part : parts) {
      if (part.number == Proto::kNodeFieldNumber) continue;
      AttributeProto attribute;
      const std::vector<WireField> held = SplitAttribute(part.bytes, attribute);
      function.defaults.push_back({attribute.name(), ReadAttributeValue(part.bytes, attribute, held)});
    }
    std::erase_if(parts, [](const WireField& part) { return part.number != Proto::kNodeFieldNumber; });
    Scope scope{*function.body, function.opsets};
    scope.graph.name = function.name;
    for (const std::string& name : proto.input()) DefinePlaceholder(scope, name);
    ReadNodes(parts, scope);
    for (const std::string& name : proto.output()) scope.graph.AddOutput(Resolve(scope, name, nullptr), {});
    return function;
  }

  SourceReader& reader_;
  TensorDecoder tensors_;
  std::vector<std::string>& problems_;
  ReadWeights weights_;
  int64_t node_count_ = 0;
};

// SequenceProto and OptionalProto begin as OperatorSetIdProto does, with a string and an integer, so its class serves.
NamedTensor DecodeValue(SourceReader& reader, ByteRange bytes, bool is_optional, bool is_sequence) {
  constexpr int kTensorField = 3;
  constexpr int kSequenceField = 5;
  if (!is_optional && !is_sequence) {
    StoredTensor stored;
    TensorDecoder(reader).Decode(bytes, stored);
    return {stored.name, stored.tensor};
  }
  onnx::OperatorSetIdProto head;
  std::vector<Tensor> items;
  for (const WireField& field : ParseExcept(reader, bytes, {kTensorField, kSequenceField}, head)) {
    Require(is_optional || field.number == kTensorField, "a sequence of sequences is not supported");
    items.push_back(DecodeValue(reader, field.bytes, false, field.number == kSequenceField).tensor);
  }
  if (!is_optional) return {head.domain(), Tensor::Sequence(std::move(items))};
  return {head.domain(), items.empty() ? Tensor::Nothing() : items.back()};
}

// A file that changes while it is read may look damaged, or may not. Either way, the change is what to report.
template <typename Read>
auto ReadOneVersion(const ModelSource& source, const Read& read) {
  SourceReader reader(source);
  try {
    auto result = read(reader);
    reader.RequireUnchanged();
    return result;
  } catch (const Error&) {
    reader.RequireUnchanged();
    throw;
  }
}

}  // namespace

Model ReadModel(const ModelSource& source, std::vector<std::string>& problems, ReadWeights weights) {
  return ReadOneVersion(source, [&](SourceReader& reader) {
    RejectOtherFormats(reader.View({0, std::min(kSignatureBytes, source.size())}));
    return ModelReader(reader, problems, weights).Read(reader.whole());
  });
}

NamedTensor ReadTensorProto(const ModelSource& source) { return ReadValueProto(source, {}); }

NamedTensor ReadValueProto(const ModelSource& source, const ValueInfo& declared) {
  return ReadOneVersion(source, [&](SourceReader& reader) {
    return DecodeValue(reader, reader.whole(), declared.is_optional, declared.dtype == DType::kSequence);
  });
}

}  // namespace edgeinfer
