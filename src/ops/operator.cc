#include "ops/operator.h"

#include <algorithm>
#include <cctype>

#include "graph/graph.h"

namespace edgeinfer {
namespace {

// One side of a signature.
struct Letters {
  std::string_view text;
  bool repeats = false;

  explicit Letters(std::string_view side) : text(side), repeats(side.ends_with('*')) {
    if (repeats) text.remove_suffix(1);
  }
  char at(size_t i) const { return text[std::min(i, text.size() - 1)]; }
  char kind(size_t i) const { return static_cast<char>(std::toupper(at(i))); }
  bool required(size_t i) const { return at(i) == kind(i); }
};

Letters InputLetters(const OpSpec& spec) { return Letters(spec.signature.substr(0, spec.signature.find('>'))); }
Letters OutputLetters(const OpSpec& spec) { return Letters(spec.signature.substr(spec.signature.find('>') + 1)); }

void CheckArity(const Letters& letters, const std::vector<Value*>& values, const char* side) {
  Require(letters.repeats || values.size() <= letters.text.size(), "it has {} {}s, but takes at most {}", values.size(),
          side, letters.text.size());
  for (size_t i = 0; i < std::max(values.size(), letters.text.size()); ++i) {
    Require(!letters.required(i) || (i < values.size() && values[i] != nullptr), "required {} {} is missing", side, i);
  }
}

DTypeSet AllowedTypes(char kind, const OpSpec& spec) {
  switch (kind) {
    case 'T':
      return spec.types;
    case 'U':
      return spec.other_types;
    case 'I':
      return {DType::kInt32, DType::kInt64};
    case 'L':
      return {DType::kInt64};
    case 'B':
      return kBools;
    case 'F':
      return {DType::kFloat32};
    case 'R':
      return kFloats;
    case 'Y':
      return {DType::kInt8, DType::kUint8};
    case 'S':
      return {DType::kSequence};
    default:
      return kAnyType;
  }
}

}  // namespace

Operand::Operand(const Tensor& tensor)
    : present(true), type{tensor.dtype(), ToDims(tensor.shape())}, value(tensor.has_data() ? &tensor : nullptr) {
  if (value != nullptr && tensor.dtype() == DType::kSequence && tensor.count() > 0)
    type.item_dtype = tensor.items().back().dtype();
}

const Dims& Operand::shape() const {
  EI_ASSERT(type.shape.has_value());
  return *type.shape;
}

std::optional<IntList> Operand::Ints() const {
  if (value != nullptr) return value->Ints();
  const std::optional<Dims> dims = Elements();
  const auto numbers = dims ? ToNumbers(*dims) : std::nullopt;
  return numbers ? std::optional(IntList(*numbers)) : std::nullopt;
}

std::optional<Dims> Operand::Elements() const {
  if (value != nullptr) return ToDims(value->Ints());
  if (elements != nullptr) return *elements;
  const std::optional<Shape> sizes = type.StaticShape();
  if (!sizes) return std::nullopt;
  const int64_t length = ElementCount(*sizes);
  Require(length <= static_cast<int64_t>(2 * kMaxRank), "{} values are more than the limit of rank {} allows", length,
          kMaxRank);
  return Dims(static_cast<size_t>(length));
}

Operands::Operands(Inputs inputs) : operands_(inputs.size()) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.has(i)) operands_[i] = Operand(inputs[i]);
  }
}

Operands::Operands(const Node& node) : operands_(node.input_count()) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Value* input = node.input(i);
    if (input == nullptr) continue;
    operands_[i].present = true;
    operands_[i].type = input->type;
    operands_[i].value = input->constant();
    operands_[i].elements = input->elements ? &*input->elements : nullptr;
  }
}

void Operands::RequireScalar(size_t i, std::string_view role) const {
  if (!has(i) || !operands_[i].type.shape) return;
  Require(!operands_[i].count().DiffersFrom(1), "{} must be one value, but has shape {}", role, operands_[i].shape());
}

void Operands::RequireShape(size_t i, std::string_view role, const Dims& expected) const {
  if (!has(i) || !operands_[i].type.shape) return;
  const Dims& shape = operands_[i].shape();
  Require(std::equal(shape.begin(), shape.end(), expected.begin(), expected.end(),
                     [](const Dim& a, const Dim& b) { return !a.DiffersFrom(b); }),
          "{} should have shape {}, but has {}", role, expected, shape);
}

void Operands::RequireBroadcastsTo(size_t i, std::string_view role, const Dims& target) const {
  if (!has(i) || !operands_[i].type.shape) return;
  const Dims& shape = operands_[i].shape();
  Require(shape.size() <= target.size() &&
              std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                         [](const Dim& a, const Dim& b) { return a == 1 || !a.DiffersFrom(b); }),
          "{} {} cannot be broadcast to {}", role, shape, target);
}

void Operands::RequireRank(size_t i, std::string_view role, size_t least, size_t most) const {
  if (!has(i) || !operands_[i].type.shape) return;
  const size_t rank = operands_[i].rank();
  Require(rank >= least && rank <= most, "{} has shape {}, but needs rank {}{}", role, operands_[i].shape(),
          least == most  ? ""
          : rank < least ? "at least "
                         : "at most ",
          rank < least ? least : most);
}

DType Operator::OutputType(size_t /*output*/, const Operands& /*in*/) const { return DType::kUndefined; }

size_t Operator::Axis(int64_t axis, size_t rank) const {
  const size_t index = NormalizeAxis(axis, rank);
  if (!channels_last_ || index == 0) return index;
  return index == 1 ? rank - 1 : index - 1;
}

std::vector<TensorType> Operator::InferOutputs(const Operands& in) const {
  const Letters inputs = InputLetters(*spec_);
  DType t = DType::kUndefined;
  DType u = DType::kUndefined;
  bool ranks_known = true;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    ranks_known = ranks_known && in[i].type.shape;
    const DType dtype = in[i].dtype();
    const char kind = inputs.kind(i);
    if (dtype == DType::kUndefined || kind == 'X') continue;
    const DTypeSet allowed = AllowedTypes(kind, *spec_);
    Require(allowed.contains(dtype), "input {} is {}, but the supported types are: {}", i, dtype, allowed);
    if (kind != 'T' && kind != 'U') continue;
    DType& bound = kind == 'T' ? t : u;
    Require(bound == DType::kUndefined || bound == dtype,
            "inputs of one type are needed, but it has {} and {}; add a Cast", bound, dtype);
    bound = dtype;
  }

  const Letters outputs = OutputLetters(*spec_);
  std::vector<TensorType> out(std::max(output_count_, outputs.text.size()));
  for (size_t k = 0; k < out.size(); ++k) {
    switch (outputs.kind(k)) {
      case 'T':
        out[k].dtype = t;
        break;
      case 'U':
        out[k].dtype = u;
        break;
      case 'L':
        out[k].dtype = DType::kInt64;
        break;
      case 'B':
        out[k].dtype = DType::kBool;
        break;
      case 'F':
        out[k].dtype = DType::kFloat32;
        break;
      case 'S':
        out[k].dtype = DType::kSequence;
        break;
      default:
        out[k].dtype = OutputType(k, in);
    }
  }
  if (ranks_known || spec_->has(kAnyRank)) Infer(in, out);
  out.resize(output_count_);
  for (TensorType& type : out) {
    if (kContainers.contains(type.dtype)) type.shape.reset();
    if (!type.shape) continue;
    Require(type.shape->size() <= kMaxRank, "an output has rank {}, above the limit of {}", type.shape->size(),
            kMaxRank);
    for (const Dim& dim : *type.shape) {
      Require(!dim.is_number() || dim.number() >= 0, "an output would have the negative shape {}", *type.shape);
    }
  }
  return out;
}

std::unique_ptr<Operator> ParseOperator(const Node& node, const OpSpec& spec) {
  CheckArity(InputLetters(spec), node.inputs(), "input");
  CheckArity(OutputLetters(spec), node.outputs(), "output");
  NodeView view(node);
  std::unique_ptr<Operator> op = spec.parse(view);
  view.RejectUnreadAttributes();
  op->spec_ = &spec;
  op->output_count_ = node.output_count();
  op->channels_last_ = node.channels_last;
  return op;
}

}  // namespace edgeinfer
