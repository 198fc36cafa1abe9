#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "ops/node_view.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

std::vector<Value*> WithoutTrailingOmitted(std::vector<Value*> values) {
  while (values.back() == nullptr) values.pop_back();
  return values;
}

// The tensor, scale and zero point that start at input `first`.
Value* Dequantized(Rewrite& r, size_t first, std::vector<Attribute> attributes = {}) {
  const Node& node = r.root();
  return &r.Add("DequantizeLinear",
                WithoutTrailingOmitted({node.input(first), node.input(first + 1), node.input(first + 2)}),
                std::move(attributes));
}

Outcome Requantized(Rewrite& r, Value& real, size_t scale_input, DType dtype) {
  Value* zero_point = r.root().input(scale_input + 1);
  return Replace(r.Add("QuantizeLinear", {&real, r.root().input(scale_input),
                                          zero_point != nullptr ? zero_point : &r.AddScalar(dtype, 0)}));
}

bool IsByte(const Value* value) {
  return value != nullptr && (value->type.dtype == DType::kInt8 || value->type.dtype == DType::kUint8);
}

// From [rows, bytes], with the first value in the low bits, to [count, rows].
Tensor UnpackTransposed(const Tensor& packed, int64_t rows, int64_t count, int64_t bits) {
  const int64_t row_bytes = packed.count() / rows;
  Require(packed.dtype() == DType::kUint8 && row_bytes * 8 / bits >= count, "{} does not hold {} rows of {} values",
          packed, rows, count);
  Tensor values(bits == 4 ? DType::kUint4 : DType::kUint8, {count, rows});
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < count; ++i) {
      values.data<uint8_t>()[i * rows + row] =
          packed.data<uint8_t>()[row * row_bytes + i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
    }
  }
  return values;
}

}  // namespace

// QLinearAdd, QLinearSigmoid and so on: the standard operator between DequantizeLinear and QuantizeLinear.
Outcome ExpandQLinear(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const std::string type = node.op_type.substr(std::string_view("QLinear").size());
  const bool is_concat = type == "Concat";
  const size_t first = is_concat ? 2 : type == "Where" ? 1 : 0;
  const size_t operands = is_concat                                           ? (node.input_count() - first) / 3
                          : type == "Add" || type == "Mul" || type == "Where" ? 2
                                                                              : 1;
  const size_t output_scale = is_concat ? 0 : first + 3 * operands;
  bool complete = operands > 0 && node.input(output_scale) != nullptr;
  for (size_t i = 0; i < operands; ++i)
    complete = complete && IsByte(node.input(first + 3 * i)) && node.input(first + 3 * i + 1) != nullptr;
  if (!complete) return Decline("an input is missing, or is not known to be 8-bit");
  if (!r.Allows(10)) return Decline(kOpsetTooOld);
  const size_t window_rank = view.Ints("kernel_shape").size();
  const auto rank =
      static_cast<int64_t>(node.input(first)->type.rank().value_or(window_rank > 0 ? window_rank + 2 : 0));
  const bool channels_last = view.Flag("channels_last");
  const int64_t axis = view.Int("axis", -1);
  const bool flattens = view.Int("opset", 13) < 13;
  const bool changes_meaning = type == "Softmax" && flattens != (r.opset() < 13) && axis != -1 && axis != rank - 1;
  if (channels_last && rank < 2) return Decline(kNeedsTypes);
  if (changes_meaning && r.purpose() == Purpose::kSave) return Decline(kOpsetTooOld);

  // Moves the channels to the end, or from there.
  const auto move_channels = [&](Value* x, bool to_end) {
    std::vector<int64_t> perm(static_cast<size_t>(rank));
    std::iota(perm.begin(), perm.end(), 0);
    std::rotate(perm.begin() + 1, to_end ? perm.begin() + 2 : perm.end() - 1, perm.end());
    return &r.Add("Transpose", {x}, {{"perm", perm}});
  };
  std::vector<Value*> inputs(type == "Where" ? 1 : 0, node.input(0));
  for (size_t i = 0; i < operands; ++i) inputs.push_back(Dequantized(r, first + 3 * i));
  if (channels_last) inputs[0] = move_channels(inputs[0], false);
  Value* real = &r.Add(type, inputs, AttributesExcept(node, {"channels_last", "opset"}));
  if (type == "Softmax") real->producer()->SetAttribute("axis", axis);
  if (changes_meaning) real->producer()->opset = flattens ? 11 : 13;
  if (channels_last) real = move_channels(real, true);
  return Requantized(r, *real, output_scale, node.input(first)->type.dtype);
}

Outcome ExpandQGemm(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const float alpha = view.Float("alpha", 1.0F);
  const int64_t weight_axis = view.Flag("transB") ? 0 : 1;
  if (!IsByte(node.input(0))) return Decline(kNeedsTypes);
  const std::optional<Dims>& weight_scales = node.input(4)->type.shape;
  const bool per_channel = !weight_scales || !(Product(*weight_scales) == 1);
  if (!r.Allows(per_channel ? 13 : 11)) return Decline(kOpsetTooOld);
  const auto along = [&](int64_t axis) {
    return per_channel ? std::vector<Attribute>{{"axis", axis}} : std::vector<Attribute>();
  };
  std::vector<Value*> inputs = {Dequantized(r, 0), Dequantized(r, 3, along(weight_axis))};
  if (node.input(6) != nullptr) {
    inputs.push_back(
        &r.Add("DequantizeLinear", {node.input(6), &r.Add("Mul", {node.input(1), node.input(4)})}, along(-1)));
  }
  Value& real = r.Add("Gemm", inputs, node.attributes);
  real.producer()->SetAttribute("beta", alpha);  // The bias is in the accumulator's units.
  return node.input(7) != nullptr ? Requantized(r, real, 7, node.input(0)->type.dtype) : Replace(real);
}

// DynamicQuantizeMatMul, and MatMulIntegerToFloat, whose first factor is already quantized.
Outcome ExpandIntegerMatMul(Rewrite& r) {
  const Node& node = r.root();
  if (!r.Allows(11)) return Decline(kOpsetTooOld);
  std::vector<Value*> in = node.inputs();
  in.resize(7);
  if (node.op_type == "DynamicQuantizeMatMul") {
    const Node& quantize = r.AddNode("DynamicQuantizeLinear", {in[0]}, 3);
    in = {quantize.output(0), in[1], quantize.output(1), in[2], quantize.output(2), in[3], in[4]};
  }
  Value& sums = r.Add("MatMulInteger", WithoutTrailingOmitted({in[0], in[1], in[4], in[5]}));
  // The sums would overflow float16.
  const bool is_half = in[3]->type.dtype == DType::kFloat16;
  const auto cast = [&](Value* x, DType to) { return &r.Add("Cast", {x}, {{"to", int64_t{static_cast<int>(to)}}}); };
  const auto wide = [&](Value* x) { return is_half ? cast(x, DType::kFloat32) : x; };
  Value* real = cast(&sums, DType::kFloat32);
  Value* y = &r.Add("Mul", {real, &r.Add("Mul", {wide(in[2]), wide(in[3])})});
  if (is_half) y = cast(y, DType::kFloat16);
  return Replace(in[6] != nullptr ? r.Add("Add", {y, in[6]}) : *y);
}

// The same operators, made contrib to get 16 and 4 bits before opset 21.
Outcome ExpandQuantization(Rewrite& r) {
  const Node& node = r.root();
  const Value* typed = node.input(node.op_type == "QuantizeLinear" ? 2 : 0);
  const bool classic = typed == nullptr || IsByte(typed) || typed->type.dtype == DType::kInt32;
  if (!r.Allows(!classic ? 21 : node.attributes.empty() ? 10 : 13)) return Decline(kOpsetTooOld);
  return Replace(r.Add(node.op_type, node.inputs(), node.attributes));
}

// Inputs: A, packed weights, a scale per block, packed zero points, group indices, bias.
Outcome ExpandMatMulNBits(Rewrite& r) {
  if (r.purpose() != Purpose::kSave) return ExpandMatMulNBitsForRun(r);
  const Node& node = r.root();
  NodeView view(node);
  const int64_t depth = view.Positive("K");
  const int64_t columns = view.Positive("N");
  const int64_t bits = view.Int("bits", 4);
  const int64_t block_size = view.Positive("block_size");
  const Tensor* scales = node.constant_input(2);
  const Tensor* zero_points = node.constant_input(3);
  const bool packed_zero_points =
      node.input(3) == nullptr || (zero_points != nullptr && zero_points->dtype() == DType::kUint8);
  if ((bits != 4 && bits != 8) || node.constant_input(1) == nullptr || scales == nullptr || !packed_zero_points ||
      node.input(4) != nullptr) {
    return Decline("it is not constant blocks of 4 or 8 bits, in order");
  }
  if (!r.Allows(21)) return Decline(kOpsetTooOld);
  const int64_t blocks = CeilDiv(depth, block_size);
  Require(scales->count() == columns * blocks, "it needs {} scales, but has {}", columns * blocks, scales->count());
  const Tensor weights = UnpackTransposed(*node.constant_input(1), columns, depth, bits);
  Tensor zeros = zero_points != nullptr ? UnpackTransposed(*zero_points, columns, blocks, bits)
                                        : Tensor(weights.dtype(), {blocks, columns});
  if (zero_points == nullptr) std::fill_n(zeros.data<uint8_t>(), zeros.count(), 1 << (bits - 1));
  Value* steps = &r.Add("Transpose", {&r.AddConstant(scales->Reshaped({columns, blocks}))});
  Value* real = &r.Add("DequantizeLinear", {&r.AddConstant(weights), steps, &r.AddConstant(zeros)},
                       {{"axis", int64_t{0}}, {"block_size", block_size}});
  real->producer()->opset = std::max<int64_t>(r.opset(), 21);
  Value& y = r.Add("MatMul", {node.input(0), real});
  return Replace(node.input(5) != nullptr ? r.Add("Add", {&y, node.input(5)}) : y);
}

}  // namespace edgeinfer
