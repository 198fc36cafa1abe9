// The contrib operators of language and speech models that hold tables or quantized weights.
#include "base/checked.h"
#include "base/stored_matrix.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

Value* AddCastTo(Rewrite& r, Value* x, DType to) {
  return &r.Add("Cast", {x}, {{"to", int64_t{static_cast<int>(to)}}});
}

// Columns of unsigned codes in bytes, each filled up to `stride` codes, with a scale per block.
MatrixFormat PackedFormat(int64_t columns, int64_t depth, int64_t stride, int64_t bits, int64_t block,
                          const Value* zeros) {
  const int64_t blocks = CeilDiv(depth, block);
  const bool has_packed_zeros = zeros != nullptr && zeros->type.dtype == DType::kUint8;
  return {.columns = columns,
          .depth = depth,
          .bits = bits,
          .slot_bits = bits,
          .column_stride = stride,
          .depth_stride = 1,
          .block = block,
          .scale_column_stride = blocks,
          .scale_depth_stride = 1,
          .packed_zeros_stride = has_packed_zeros ? RoundUp(blocks, 8 / bits) : 0,
          .default_zero = int64_t{1} << (bits - 1)};
}

bool HasBlocksInOrder(const Value* group_indices, int64_t block) {
  if (group_indices == nullptr) return true;
  const Tensor* groups = group_indices->constant();
  for (int64_t k = 0; groups != nullptr && k < groups->count(); ++k) {
    if (groups->Integer(k) != k / block) return false;
  }
  return groups != nullptr;
}

constexpr std::string_view kOtherBits = "its weights do not have 2, 4 or 8 bits";

}  // namespace

// Inputs: A, packed weights, a scale per block, zero points, group indices, bias.
Outcome ExpandMatMulNBitsForRun(Rewrite& r) {
  constexpr int64_t kInt8Accuracy = 4;
  const Node& node = r.root();
  NodeView view(node);
  const int64_t depth = view.Positive("K");
  const int64_t bits = view.Int("bits", 4);
  const int64_t block = view.Positive("block_size");
  if (bits != 2 && bits != 4 && bits != 8) return Decline(kOtherBits);
  if (!HasBlocksInOrder(node.input(4), block))
    return Decline("its g_idx reorders its blocks; quantize it without act-order");
  const auto is_bytes = [](const Value* value) { return value->type.dtype == DType::kUint8; };
  if (!is_bytes(node.input(1)) ||
      (node.input(3) != nullptr && !is_bytes(node.input(3)) && !IsFloat(node.input(3)->type.dtype)))
    return Decline("its weights or zero points are packed into another type than uint8");
  Require(block % (8 / bits) == 0, "block_size {} does not fill whole bytes", block);
  const MatrixFormat format =
      PackedFormat(view.Positive("N"), depth, CheckedMul(CeilDiv(depth, block), block), bits, block, node.input(3));
  return Replace(r.Add("edgeinfer.CompactMatMul",
                       {node.input(0), node.input(1), node.input(2), node.input(3), node.input(5)},
                       {{"format", format.ToInts()},
                        {"may_round_data", int64_t{view.Int("accuracy_level", 0) == kInt8Accuracy ? 1 : 0}}}));
}

// Inputs: table, indices, a scale per block, zero points.
Outcome ExpandGatherBlockQuantized(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const int64_t gather_axis = view.Int("gather_axis", 0);
  const int64_t quantize_axis = view.Int("quantize_axis", 1);
  const int64_t block = view.Positive("block_size", 128);
  const int64_t bits = view.Int("bits", 4);
  const TensorType& table = node.input(0)->type;
  if (kSubByteIntegers.contains(table.dtype)) {
    if (!r.Allows(21)) return Decline(kOpsetTooOld);
    std::vector<Value*> parts = {node.input(0), node.input(2), node.input(3)};
    if (parts.back() == nullptr) parts.pop_back();
    Value& real = r.Add("DequantizeLinear", parts, {{"axis", quantize_axis}, {"block_size", block}});
    real.producer()->opset = std::max<int64_t>(r.opset(), 21);
    return Replace(r.Add("Gather", {&real, node.input(1)}, {{"axis", gather_axis}}));
  }
  const std::optional<Shape> shape = table.StaticShape();
  if (r.purpose() == Purpose::kSave) return Decline("standard ONNX has no codes that are packed into uint8");
  if (table.dtype != DType::kUint8 || !shape) return Decline(kNeedsTypes);
  if (bits != 2 && bits != 4 && bits != 8) return Decline(kOtherBits);
  if (shape->size() != 2 || NormalizeAxis(gather_axis, 2) != 0 || NormalizeAxis(quantize_axis, 2) != 1)
    return Decline("its uint8 table is not a matrix with blocks along its rows");
  Require(node.input(3) == nullptr || node.input(3)->type.dtype == DType::kUint8, "its zero points must be uint8 too");
  const int64_t depth = CheckedMul(shape->back(), 8 / bits);
  return Replace(r.Add("edgeinfer.DequantizeRows",
                       {node.input(1), &r.Add("Gather", {node.input(0), node.input(1)}), node.input(2), node.input(3)},
                       {{"format", PackedFormat((*shape)[0], depth, depth, bits, block, node.input(3)).ToInts()}}));
}

// EmbedLayerNormalization, and QEmbedLayerNormalization, whose tables, scale and bias have 8 bits.
Outcome ExpandEmbedLayerNormalization(Rewrite& r) {
  enum Input : size_t {
    kWords,
    kSegments,
    kWordTable,
    kPositionTable,
    kSegmentTable,
    kGamma,
    kBeta,
    kMask,
    kPositions
  };
  // The quantized form then lists a scale, and a zero point, for each input from kWordTable to kBeta.
  constexpr size_t kToScale = 6;
  constexpr size_t kToZeroPoint = 11;
  const Node& node = r.root();
  const bool quantized = node.op_type == "QEmbedLayerNormalization";
  const bool has_segments = node.input(kSegments) != nullptr;
  const float epsilon = NodeView(node).Float("epsilon", 1e-12F);
  if (!r.Allows(11)) return Decline(kOpsetTooOld);
  Require(!has_segments || node.input(kSegmentTable) != nullptr, "segment_ids needs segment_embedding");

  const auto real = [&](Input i, Value* indices) {
    Value* x = indices != nullptr ? &r.Add("Gather", {node.input(i), indices}) : node.input(i);
    return quantized ? &r.Add("DequantizeLinear", {x, node.input(i + kToScale), node.input(i + kToZeroPoint)}) : x;
  };
  const auto integer = [&](double value) { return &r.AddScalar(DType::kInt64, value); };
  Value* positions = quantized ? nullptr : node.input(kPositions);
  if (positions == nullptr) {
    Value* count = &r.Add("Gather", {&r.Add("Shape", {node.input(kWords)}), integer(1)});
    positions = &r.Add("Range", {integer(0), count, integer(1)});
  }
  Value* first = real(kWordTable, node.input(kWords));
  Value* second = real(kPositionTable, positions);
  if (has_segments) {
    first = &r.Add("Add", {first, second});
    second = real(kSegmentTable, node.input(kSegments));
  }
  Node& norm = r.AddNode("com.microsoft.SkipLayerNormalization",
                         {first, second, real(kGamma, nullptr), real(kBeta, nullptr)}, 4);
  norm.SetAttribute("epsilon", epsilon);
  Value* lengths = nullptr;
  if (node.output(1) != nullptr && !node.output(1)->uses().empty()) {
    Value* mask =
        node.input(kMask) != nullptr ? node.input(kMask) : &r.Add("Sub", {node.input(kWords), node.input(kWords)});
    // Floats have a fast kernel, and count exactly up to 16 million.
    Node& sum = r.AddNode("ReduceSum", {AddCastTo(r, mask, DType::kFloat32)});
    r.SetIntsArgument(sum, "axes", Shape{1}, 13);
    sum.SetAttribute("keepdims", int64_t{0});
    lengths = AddCastTo(r, sum.output(), DType::kInt32);
  }
  return {{norm.output(0), lengths, norm.output(3)}, ""};
}

// An LSTM on the real weights. Its inputs are LSTM's, with both matrices transposed, and then a scale and a zero point
// for each of those, per direction or per direction and output.
Outcome ExpandDynamicQuantizeLstm(Rewrite& r) {
  constexpr size_t kLstmInputs = 8;
  const Node& node = r.root();
  if (!r.Allows(7)) return Decline(kOpsetTooOld);
  std::vector<Value*> inputs = node.inputs();
  inputs.resize(kLstmInputs);
  for (const size_t i : {1, 2}) {
    const auto parameter = [&](size_t which) {
      Value* real = AddCastTo(r, node.input(kLstmInputs + 2 * (i - 1) + which), DType::kFloat32);
      return &r.Add("Reshape", {real, &r.AddInts(Shape{0, -1, 1})});
    };
    Value* codes = &r.Add("Transpose", {node.input(i)}, {{"perm", std::vector<int64_t>{0, 2, 1}}});
    inputs[i] = &r.Add("Mul", {&r.Add("Sub", {AddCastTo(r, codes, DType::kFloat32), parameter(1)}), parameter(0)});
  }
  Node& lstm = r.AddNode("LSTM", inputs, node.output_count());
  lstm.attributes = node.attributes;
  return {lstm.outputs(), ""};
}

}  // namespace edgeinfer
