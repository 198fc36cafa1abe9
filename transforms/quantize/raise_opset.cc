// Most changes of an operator only admit more types. The rest are here, as ONNX's Changelog.md lists them.
#include "transforms/quantize/raise_opset.h"

#include <algorithm>

#include "graph/walk.h"
#include "ops/table.h"
#include "transforms/quantize/editing.h"

namespace edgeinfer {
namespace {

struct MovedAttribute {
  std::string_view op_type;
  int64_t since;
  std::string_view name;
  size_t input;
  bool is_scalar = false;
};

// The other reductions follow in opset 18.
constexpr MovedAttribute kAttributesThatBecameInputs[] = {
    {"Upsample", 9, "scales", 1},      {"Slice", 10, "starts", 1},   {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},          {"TopK", 10, "k", 1},         {"Clip", 11, "min", 1, true},
    {"Clip", 11, "max", 2, true},      {"Pad", 11, "pads", 1},       {"Pad", 11, "value", 2, true},
    {"Dropout", 12, "ratio", 1, true}, {"Squeeze", 13, "axes", 1},   {"Unsqueeze", 13, "axes", 1},
    {"Split", 13, "split", 1},         {"ReduceSum", 13, "axes", 1}, {"DFT", 20, "axis", 2, true}};

void MoveToInput(Node& node, const MovedAttribute& moved) {
  const AttributeValue* value = node.FindAttribute(moved.name);
  if (value == nullptr) return;
  Tensor tensor;
  if (const auto* list = std::get_if<std::vector<int64_t>>(value)) tensor = Tensor::FromInts(*list);
  if (const auto* list = std::get_if<std::vector<float>>(value)) tensor = Tensor::FromFloats(*list);
  if (const auto* number = std::get_if<int64_t>(value)) tensor = Tensor::FromInts({number, 1});
  if (const auto* number = std::get_if<float>(value)) {
    Require(kNumbers.contains(node.input(0)->type.dtype), "the type of its input is not known");
    tensor = Tensor::Scalar(node.input(0)->type.dtype, *number);
  }
  SetConstantInput(node, moved.input, fmt::format("{}_{}", node.output()->name, moved.name),
                   moved.is_scalar ? tensor.Reshaped({}) : tensor);
  node.EraseAttribute(moved.name);
}

// Before opset 11 it took only scales, and measured from the corner of a pixel.
void SpellOutOldResize(Node& node) {
  const Tensor* scales = node.constant_input(1);
  const auto* mode = std::get_if<std::string>(node.FindAttribute("mode"));
  for (int64_t axis = 0; scales != nullptr && (mode == nullptr || *mode == "nearest") && axis < scales->count(); ++axis)
    Require(scales->Real(axis) >= 1, "runtimes disagree on how it shrinks");
  if (mode != nullptr && *mode == "bilinear") node.SetAttribute("mode", std::string("linear"));
  node.op_type = "Resize";
  node.SetInputs(std::vector<Value*>{node.input(0), nullptr, node.input(1)});
  node.SetAttribute("coordinate_transformation_mode", std::string("asymmetric"));
  node.SetAttribute("nearest_mode", std::string("floor"));
}

// Before opset 13 it took all the axes from `axis` on as one.
void SpellOutOldSoftmax(Node& node, int64_t opset) {
  const int64_t axis = IntAttribute(node, "axis", 1);
  node.SetAttribute("axis", int64_t{-1});
  Value& x = *node.input(0);
  if (axis == -1 || (axis >= 0 && x.type.rank() == static_cast<size_t>(axis) + 1)) return;
  Graph& graph = node.graph();
  Value& y = *node.output();
  Value& shape = InsertNode(graph, &node, opset, "Shape", {&x}, x.name + "_shape");
  node.SetInput(0, &InsertNode(graph, &node, opset, "Flatten", {&x}, x.name + "_flat", {{"axis", axis}}));
  Value& reshaped = InsertNode(graph, node.next(), opset, "Reshape", {nullptr, &shape}, y.name);
  y.ReplaceUsesWith(reshaped);
  y.name += "_flat";
  reshaped.producer()->SetInput(0, &y);
}

void RaiseNode(Node& node, int64_t opset) {
  const auto crosses = [&](int64_t since) { return node.opset < since && opset >= since; };
  const auto has_text = [&](std::string_view name, std::string_view text) {
    const auto* value = std::get_if<std::string>(node.FindAttribute(name));
    return value != nullptr && *value == text;
  };
  const OpSpec* spec = FindOperator(node);
  Require(spec != nullptr && node.opset >= 7 && !(node.Is("Scan") && crosses(9)) &&
              !(node.Is("GroupNormalization") && crosses(21)) &&
              !(node.Is("BatchNormalization") && crosses(14) && node.output_count() > 1) &&
              IntAttribute(node, "spatial", 1) == 1 &&
              !has_text("coordinate_transformation_mode", "tf_half_pixel_for_nn"),
          "that opset does not have this form of it");
  node.EraseAttribute("spatial");
  if (node.Is("DFT") && crosses(20)) node.SetAttribute("axis", IntAttribute(node, "axis", 1));
  for (const MovedAttribute& moved : kAttributesThatBecameInputs) {
    if (node.Is(moved.op_type) && crosses(moved.since)) MoveToInput(node, moved);
  }
  if (node.op_type.starts_with("Reduce") && crosses(18)) MoveToInput(node, {"", 18, "axes", 1});
  if (node.Is("Split") && crosses(18) && node.input(1) == nullptr)
    node.SetAttribute("num_outputs", static_cast<int64_t>(node.output_count()));
  if (node.Is("Scatter")) node.op_type = "ScatterElements";
  if (node.Is("Upsample") || (node.Is("Resize") && crosses(11))) SpellOutOldResize(node);
  for (size_t i = 1; node.Is("Resize") && i < node.input_count(); ++i) {
    if (node.constant_input(i) != nullptr && node.constant_input(i)->count() == 0) node.SetInput(i, nullptr);
  }
  if ((node.Is("Softmax") || node.Is("LogSoftmax") || node.Is("Hardmax")) && crosses(13))
    SpellOutOldSoftmax(node, opset);
  if (node.Is("RoiAlign") && crosses(16))
    node.SetAttribute("coordinate_transformation_mode", std::string("output_half_pixel"));
  if (node.Is("GridSample") && has_text("mode", "bilinear") && crosses(20))
    node.SetAttribute("mode", std::string("linear"));
  if (node.Is("GridSample") && has_text("mode", "bicubic") && crosses(20))
    node.SetAttribute("mode", std::string("cubic"));
  node.opset = opset;
}

}  // namespace

void RaiseOpset(Model& model, int64_t opset) {
  constexpr int64_t kIrOfOpset13 = 7;
  constexpr int64_t kIrOfOpset21 = 10;
  model.ir_version = std::max(model.ir_version, opset >= kBlockOpset ? kIrOfOpset21 : kIrOfOpset13);
  int64_t& own = model.opsets[""];
  if (own >= opset) return;
  Require(model.functions.empty(),
          "quantizing needs opset {}, but its functions have opset {}; export it with opset {}", opset, own, opset);
  own = opset;
  std::vector<Node*> nodes;
  ForEachNode(*model.graph, [&](Node& node) { nodes.push_back(&node); });
  for (Node* node : nodes) {
    if (!node->domain.empty()) continue;
    InContext(
        [&] { return fmt::format("quantizing needs opset {0}, so export the model with that: {1}", opset, *node); },
        [&] { RaiseNode(*node, opset); });
  }
}

}  // namespace edgeinfer
