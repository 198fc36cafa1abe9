// Finds the matrix behind a product or a Gather, through DequantizeLinear, Cast and Transpose, and gives it to an
// operator that reads it as it is stored:
//   - A product with integer or float16 weights becomes a CompactMatMul. So does one with float32 weights that other
//     nodes read too, because that kernel can share its packed copy.
//   - MatMulInteger becomes one together with the Cast and the Mul that scale its sums.
//   - A Gather takes its rows first, and widens only those. From a large table, it reads them in the file.
#include "lowering/rewrites/compact_weights.h"

#include "base/opaque.h"
#include "graph/walk.h"
#include "kernels/language/compact_matrix.h"
#include "kernels/platform/cpu.h"
#include "ops/inference.h"
#include "ops/language/compact_weights.h"
#include "ops/math/matmul.h"
#include "ops/quantized/quantization.h"
#include "ops/table.h"
#include "transforms/driver.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// In elements. Smaller matrices are widened, and can then be part of a chain.
constexpr int64_t kLeastCompactMatrix = 4 << 10;
constexpr int64_t kLeastSharedFloatMatrix = 64 << 10;
// In bytes. Each row costs a system call, and the model then needs its file, so that must save much.
constexpr int64_t kLeastTableInFile = 16 << 20;
constexpr int64_t kLeastRowInFile = 64;

std::shared_ptr<const DeferredTensor> DeferredOf(const Node* node) {
  if (node == nullptr || node->domain != kInternalDomain || node->op_type != "Deferred") return nullptr;
  return FromOpaque<DeferredTensor>(std::get<Tensor>(*node->FindAttribute("tensor")));
}

bool IsWeight(const Value* value) { return value->constant() != nullptr || DeferredOf(value->producer()); }

struct FoundMatrix {
  Value* codes = nullptr;
  Value* scales = nullptr;
  Value* zeros = nullptr;
  MatrixFormat format;
  bool is_shared = false;  // Other nodes read it, in any form.
  bool is_transposed = false;
};

void DescribeScales(const Node& dequantize, bool by_column, MatrixFormat& format) {
  NodeView node(dequantize);
  const int64_t block = node.Int("block_size", 0);
  format.column_block = format.columns;
  format.block = format.depth;
  if (Product(*dequantize.input(1)->type.shape) == 1) return;
  const bool along_columns = (NormalizeAxis(node.Int("axis", 1), 2) == 0) == by_column;
  if (block > 0) format.column_block = format.block = 1;
  (along_columns ? format.column_block : format.block) = std::max<int64_t>(block, 1);
  format.scale_column_stride = by_column ? CeilDiv(format.depth, format.block) : 1;
  format.scale_depth_stride = by_column ? 1 : CeilDiv(format.columns, format.column_block);
}

// `by_column` says that `matrix` is [columns, depth].
std::optional<FoundMatrix> FindMatrix(Value* matrix, bool by_column) {
  const std::optional<Shape> shape = matrix->type.StaticShape();
  if (!shape || shape->size() != 2 || ElementCount(*shape) == 0) return std::nullopt;
  FoundMatrix found;
  MatrixFormat& format = found.format;
  format.columns = (*shape)[by_column ? 0 : 1];
  format.block = format.depth = (*shape)[by_column ? 1 : 0];
  format.column_block = format.columns;
  for (;; matrix = matrix->producer()->input(0)) {
    found.is_shared = found.is_shared || matrix->uses().size() > 1;
    if (IsWeight(matrix)) break;
    const Node* node = matrix->producer();
    if (node == nullptr || !node->inferred) return std::nullopt;
    if (node->Is("Transpose") && NodeView(*node).Ints("perm") != std::vector<int64_t>{0, 1}) {
      by_column = !by_column;
      found.is_transposed = true;
    } else if (node->Is("DequantizeLinear") && IsWeight(node->input(1)) && IsFloat(node->input(1)->type.dtype) &&
               (node->input(2) == nullptr || IsWeight(node->input(2)))) {
      found.scales = node->input(1);
      found.zeros = node->input(2);
      DescribeScales(*node, by_column, format);
    } else if (!node->Is("Identity") && !(node->Is("Cast") && matrix->type.dtype == DType::kFloat32 &&
                                          node->input(0)->type.dtype == DType::kFloat16)) {
      return std::nullopt;
    }
  }
  const DType dtype = matrix->type.dtype;
  constexpr DTypeSet kReals = {DType::kFloat16, DType::kFloat32};
  if (!(kReals | kBytes | kSubByteIntegers).contains(dtype)) return std::nullopt;
  found.codes = matrix;
  format.bits = StoredBits(dtype);
  format.slot_bits = matrix->constant() != nullptr ? std::max<int64_t>(format.bits, 8) : format.bits;
  format.is_signed = DTypeSet{DType::kInt8, DType::kInt4, DType::kInt2}.contains(dtype) ? 1 : 0;
  format.column_stride = by_column ? format.depth : 1;
  format.depth_stride = by_column ? 1 : format.columns;
  return found;
}

// A deferred tensor of a type narrower than a byte is taken as its packed bytes, in this shape.
Value* AddCodes(Rewrite& r, const FoundMatrix& matrix, const Shape& packed_shape) {
  if (matrix.format.slot_bits >= 8) return matrix.codes;
  auto bytes = std::make_shared<DeferredTensor>(*DeferredOf(matrix.codes->producer()));
  bytes->layout = {DType::kUint8, packed_shape, nullptr};
  return &r.Add("edgeinfer.Deferred", {}, {{"tensor", ToOpaque<DeferredTensor>(bytes)}});
}

Value& AddProduct(Rewrite& r, const Node& product, const FoundMatrix& matrix, Value* data_zero, Value* factor) {
  const MatrixFormat& format = matrix.format;
  Value* codes = AddCodes(r, matrix, {CeilDiv<int64_t>(format.columns * format.depth * format.slot_bits, 8)});
  Value& y = r.Add("edgeinfer.CompactMatMul",
                   {product.input(0), codes, matrix.scales, matrix.zeros, nullptr, data_zero, factor},
                   {{"format", format.ToInts()}});
  y.producer()->name = product.name;
  return y;
}

bool IsRow(const Value& value, int64_t length, const Value& result) {
  const std::optional<Shape> shape = value.type.StaticShape();
  return shape && ElementCount(*shape) == length && (length == 1 || shape->back() == length) &&
         shape->size() <= result.type.rank().value_or(1);
}

Outcome UseCompactProduct(Rewrite& r, bool takes_halves) {
  const Node& node = r.root();
  const Gemm* gemm = node.Is("Gemm") ? &r.op<Gemm>(node) : nullptr;
  const std::optional<FoundMatrix> matrix = FindMatrix(node.input(1), gemm != nullptr && gemm->transpose_b);
  const DType dtype = node.input(1)->type.dtype;
  if (!matrix || (dtype != DType::kFloat32 && dtype != DType::kFloat16)) return NothingToDo();
  const MatrixFormat& format = matrix->format;
  const int64_t size = format.columns * format.depth;
  const Node* source = node.input(0)->producer();
  if (gemm != nullptr && (gemm->alpha != 1 || gemm->transpose_a || (gemm->beta != 1 && node.input(2) != nullptr)))
    return Decline("it has an alpha, a beta or a transposed input");
  if (const std::optional<Refusal> refusal = CheckCompactFormat(format)) return Decline(refusal->reason);
  if (size < kLeastCompactMatrix) return Decline("its weights are small");
  if (format.bits == 16 && !takes_halves) return Decline("the float16 tiles take it");
  if (format.bits == 32 && (size < kLeastSharedFloatMatrix || !(matrix->is_shared || matrix->is_transposed)))
    return Decline("its float32 weights can be packed where they are");
  if (format.bits == 8 && format.block == format.depth && source != nullptr && source->Is("DequantizeLinear") &&
      kBytes.contains(source->input(0)->type.dtype))
    return Decline("its input is quantized too, so the int8 kernels take it");
  Value& y = AddProduct(r, node, *matrix, nullptr, nullptr);
  return Replace(node.input(2) != nullptr ? r.Add("Add", {&y, node.input(2)}) : y);
}

Outcome UseExactProduct(Rewrite& r) {
  // No sum of this many products of two bytes overflows int32.
  constexpr int64_t kMostDepth = 32 << 10;
  const Node& node = r.node("sums");
  std::optional<FoundMatrix> matrix = FindMatrix(node.input(1), /*by_column=*/false);
  if (!matrix || r.root().output()->type.dtype != DType::kFloat32) return NothingToDo();
  MatrixFormat& format = matrix->format;
  const Value& result = *node.output();
  if (format.columns * format.depth < kLeastCompactMatrix || format.depth > kMostDepth)
    return Decline("its weights are small, or very deep");
  if (!IsRow(r.value("factor"), 1, result) && !IsRow(r.value("factor"), format.columns, result))
    return Decline("its sums are not scaled as a whole, or by column");
  if (node.input(2) != nullptr && !IsRow(*node.input(2), 1, result))
    return Decline("its input may have more than one zero point");
  matrix->zeros = node.input(3);
  if (matrix->zeros != nullptr) {
    const bool by_column = IsRow(*matrix->zeros, format.columns, result);
    if (!IsWeight(matrix->zeros) || (!by_column && !IsRow(*matrix->zeros, 1, result)))
      return Decline("the zero points of its weights are not one constant, or one per column");
    if (by_column) format.column_block = format.scale_column_stride = 1;
  }
  Value& y = AddProduct(r, node, *matrix, node.input(2), &r.value("factor"));
  if (!matrix->is_shared) y.producer()->SetAttribute("__own_weights", int64_t{1});
  return Replace(y);
}

Outcome FuseCompactBias(Rewrite& r) {
  const Node& product = r.node("product");
  if (product.input(CompactMatMul::kBias) != nullptr) return NothingToDo();
  if (!IsRow(r.value("bias"), r.op<CompactMatMul>(product).format.columns, *product.output()))
    return Decline("it does not add one row");
  Node& fused = r.AddCopy(product, product.inputs());
  fused.SetInput(CompactMatMul::kBias, &r.value("bias"));
  return Replace(*fused.output());
}

// A table that a product reads too is packed for that, and would otherwise be held twice.
Value& AddGather(Rewrite& r, Value& table, bool is_shared) {
  const std::shared_ptr<const DeferredTensor> stored = DeferredOf(table.producer());
  Value* indices = r.root().input(1);
  const bool stays = stored && (is_shared || stored->stored_bytes() >= kLeastTableInFile) &&
                     stored->stored_bytes() / stored->layout.dim(0) >= kLeastRowInFile;
  if (!stays) return r.Add("Gather", {&table, indices}, {{"__resident", int64_t{1}}});
  return r.Add("edgeinfer.ReadRows", {indices}, {{"table", ToOpaque(std::make_shared<const DeferredReader>(*stored))}});
}

Outcome GatherCompactRows(Rewrite& r) {
  const Node& node = r.root();
  Value& table = *node.input(0);
  if (node.FindAttribute("__resident") != nullptr || !table.type.shape ||
      NormalizeAxis(NodeView(node).Int("axis", 0), table.type.shape->size()) != 0)
    return NothingToDo();
  if (DeferredOf(table.producer()) && StoredBits(table.type.dtype) >= 8) {
    const auto is_product = [](const Use& use) { return !use.node->Is("Gather") && !use.node->Is("Shape"); };
    return Replace(AddGather(r, table, std::ranges::any_of(table.uses(), is_product)));
  }
  const std::optional<FoundMatrix> matrix = FindMatrix(&table, /*by_column=*/true);
  if (!matrix || IsWeight(&table) || !IsFloat(table.type.dtype)) return NothingToDo();
  const MatrixFormat& format = matrix->format;
  if (format.depth_stride != 1 || format.depth * format.slot_bits % 8 != 0)
    return Decline("its rows do not lie together, in whole bytes");
  Value* codes = AddCodes(r, *matrix, {format.columns, format.depth * format.slot_bits / 8});
  Value* rows = &AddGather(r, *codes, matrix->is_shared);
  if (matrix->scales != nullptr) {
    rows = &r.Add("edgeinfer.DequantizeRows", {node.input(1), rows, matrix->scales, matrix->zeros},
                  {{"format", format.ToInts()}});
  }
  const DType made = (matrix->scales != nullptr ? matrix->scales : matrix->codes)->type.dtype;
  if (made == table.type.dtype) return Replace(*rows);
  return Replace(r.Add("Cast", {rows}, {{"to", int64_t{static_cast<int>(table.type.dtype)}}}));
}

template <bool kTakesHalves>
std::vector<Rule> CompactRules() {
  return {{Op("MatMul|Gemm"), [](Rewrite& r) { return UseCompactProduct(r, kTakesHalves); }},
          {Op("Cast", {Op("MatMulInteger").As("sums")}) * Any("factor"), UseExactProduct},
          {Op("edgeinfer.CompactMatMul").As("product") + Constant("bias"), FuseCompactBias},
          {Op("Gather"), GatherCompactRows}};
}

bool MayHaveCompactWeights(const Graph& graph) {
  bool found = false;
  ForEachNode(graph, [&](const Node& node) {
    found = found || node.op_type.find("MatMul") != std::string::npos || node.Is("Gemm") || node.Is("Gather");
  });
  return found;
}

}  // namespace

void KeepWeightsCompact(Model& model, const KernelOptions& options) {
  if (MayHaveCompactWeights(*model.graph)) {
    const bool has_half_tiles = options.half_precision && HasHalfArithmetic();
    const Pass compact = {.name = "compact-weights",
                          .rules = has_half_tiles ? CompactRules<false> : CompactRules<true>};
    const Pass* passes[] = {&kExtractConstants, &compact};
    PassContext context(model, Purpose::kRun);
    SeedInputTypes(*model.graph);
    Driver(context, passes).Sweep(*model.graph);
  }
  ReadDeferredTensors(*model.graph);
}

int64_t DeferredBytes(const Graph& graph) {
  int64_t bytes = 0;
  ForEachNode(graph, [&](const Node& node) {
    if (const auto tensor = DeferredOf(&node)) bytes += tensor->layout.byte_count();
  });
  return bytes;
}

void ReadDeferredTensors(Graph& graph) {
  std::vector<Node*> nodes;
  ForEachNode(graph, [&](Node& node) {
    if (DeferredOf(&node)) nodes.push_back(&node);
  });
  for (Node* node : nodes) {
    Value& value = *node->output();
    if (!value.uses().empty()) {
      const Tensor tensor = InContext([&] { return fmt::format("initializer '{}'", value.name); },
                                      [&] { return DeferredReader(*DeferredOf(node)).ReadAll(); });
      value.ReplaceUsesWith(node->graph().AddConstant(value.name, tensor));
    }
    node->graph().Erase(*node);
  }
}

}  // namespace edgeinfer
