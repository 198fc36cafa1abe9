#include "cli/inputs.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <random>

#include "base/text.h"
#include "cli/console.h"
#include "media/npy.h"
#include "media/npz.h"
#include "media/picture_file.h"
#include "onnx/reader.h"

namespace edgeinfer {
namespace {

// One tensor, picture or number from the command line.
struct Argument {
  enum Kind { kTensor, kPicture, kNumber };
  Kind kind;
  std::string origin;
  NamedTensor content;
};

std::string ListInputs(std::span<const InputInfo> inputs) {
  std::vector<std::string> names;
  for (const InputInfo& input : inputs) {
    if (!input.has_default) names.push_back(fmt::format("'{}' ({})", input.name, input));
  }
  return names.empty() ? "the model takes no inputs" : "the model takes " + Join(names, ", ");
}

// For each of `names`, the index of its input.
std::vector<size_t> AssignInputs(std::span<const InputInfo> inputs, const std::vector<std::string>& names) {
  std::vector<bool> taken(inputs.size());
  std::vector<size_t> targets;
  for (const std::string& name : names) {
    const auto named =
        std::find_if(inputs.begin(), inputs.end(), [&](const InputInfo& input) { return input.name == name; });
    const size_t target = targets.emplace_back(static_cast<size_t>(named - inputs.begin()));
    if (named == inputs.end()) continue;
    Require(!taken[target], "input '{}' is given twice", name);
    taken[target] = true;
  }
  size_t next = 0;
  for (size_t& target : targets) {
    if (target < inputs.size()) continue;
    while (next < inputs.size() && (taken[next] || inputs[next].has_default)) ++next;
    if (next == inputs.size()) Fail("too many inputs are given: {}", ListInputs(inputs));
    target = next++;
  }
  return targets;
}

std::vector<Argument> ReadFile(const std::string& path) {
  const ModelSource file = ModelSource::FromFile(path);
  const ByteSpan bytes = file.bytes();
  return InContext([&] { return path; },
                   [&]() -> std::vector<Argument> {
                     if (IsNpy(bytes)) return {{Argument::kTensor, path, {"", DecodeNpy(bytes)}}};
                     if (IsPicture(bytes)) return {{Argument::kPicture, path, {"", DecodePicture(bytes).pixels}}};
                     if (path.ends_with(".pb")) return {{Argument::kTensor, path, ReadTensorProto(file)}};
                     Require(IsNpz(bytes), "{}; inputs can be .npy, .npz, .pb or PNG files",
                             bytes.empty() ? "the file is empty" : "its format is not known");
                     std::vector<Argument> entries;
                     for (NamedTensor& entry : DecodeNpz(bytes))
                       entries.push_back({Argument::kTensor, path, std::move(entry)});
                     Require(!entries.empty(), "it holds no arrays");
                     return entries;
                   });
}

Tensor ParseNumber(std::string_view text) {
  if (text == "true" || text == "false") return Tensor::Scalar(DType::kInt64, text == "true" ? 1 : 0);
  const char* end = text.data() + text.size();
  const auto whole = [&](const std::from_chars_result& parsed) {
    return parsed.ec == std::errc() && parsed.ptr == end;
  };
  if (int64_t integer = 0; whole(std::from_chars(text.data(), end, integer))) return Tensor::FromInts(Shape{integer});
  if (double real = 0; whole(std::from_chars(text.data(), end, real))) return Tensor::Scalar(DType::kFloat64, real);
  return {};
}

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// Both names and paths may hold '=', so the longest input name that fits decides.
std::vector<Argument> ReadArgument(const std::string& text, std::span<const InputInfo> inputs) {
  const InputInfo* named = nullptr;
  for (const InputInfo& input : inputs) {
    if (text.starts_with(input.name + "=") && (named == nullptr || input.name.size() > named->name.size()))
      named = &input;
  }
  if (named == nullptr) {
    const size_t equals = text.find('=');
    if (equals != std::string::npos && !Exists(text))
      Fail("{}: there is no input '{}'; {}", text, text.substr(0, equals), ListInputs(inputs));
    return ReadFile(text);
  }
  const std::string value = text.substr(named->name.size() + 1);
  if (const Tensor number = ParseNumber(value); number.defined())
    return {{Argument::kNumber, text, {named->name, number}}};
  std::vector<Argument> arguments = ReadFile(value);
  if (arguments.size() > 1)
    std::erase_if(arguments, [&](const Argument& entry) { return entry.content.name != named->name; });
  Require(arguments.size() == 1, "{}: it holds several arrays, and none is called '{}'", value, named->name);
  arguments[0].content.name = named->name;
  return arguments;
}

int64_t One(size_t /*axis*/, size_t /*earlier_free*/) { return 1; }

DType TypeOf(const InputInfo& input) { return input.dtype != DType::kUndefined ? input.dtype : DType::kFloat32; }

Tensor Filled(const Tensor& number, const InputInfo& input) {
  const Tensor element = number.ConvertedTo(TypeOf(input));
  Require(IsFloat(element.dtype()) || element.Real(0) == number.Real(0), "{} cannot hold that number", element.dtype());
  Tensor tensor(element.dtype(), ShapeWithFreeSizes(input, One));
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetElement(i, element, 0);
  return tensor;
}

Tensor ToInput(const Argument& argument, const InputInfo& input, const PictureRecipe& recipe) {
  const Tensor& tensor = argument.content.tensor;
  if (argument.kind == Argument::kNumber) return Filled(tensor, input);
  if (argument.kind == Argument::kPicture) {
    const Shape wanted = input.shape ? ShapeWithFreeSizes(input, [](size_t, size_t) { return -1; }) : Shape(4, -1);
    const PreparedPicture picture = PreparePicture(AtFullSize(tensor), TypeOf(input), wanted, recipe);
    Note("{}: {} (change with --fit, --bgr, --normalize, --mean, --std)", argument.origin, picture.summary);
    return picture.tensor;
  }
  // NumPy makes float64 unless it is told otherwise.
  if (tensor.dtype() != DType::kFloat64 || !IsFloat(input.dtype) || input.dtype == DType::kFloat64) return tensor;
  Tensor narrowed = tensor.ConvertedTo(input.dtype);
  if (narrowed.ConvertedTo(DType::kFloat64) != tensor)
    Note("{}: float64 was rounded to {}", argument.origin, input.dtype);
  return narrowed;
}

}  // namespace

std::vector<Tensor> ReadInputs(const Session& session, const Options& options) {
  const std::span<const InputInfo> inputs = session.inputs();
  const auto model = [&] { return session.source().name(); };
  if (options.inputs.empty()) {
    bool any_free = false;
    std::vector<Tensor> random =
        InContext(model, [&] { return RandomInputs(inputs, [&](size_t, size_t) { return any_free = true, 1; }); });
    if (std::any_of(random.begin(), random.end(), std::mem_fn(&Tensor::defined))) {
      Note("no INPUT is given, so the inputs are seeded random values{}",
           any_free ? ", and free dimensions are 1 (set them with --dim or --input-shape)" : "");
    }
    return random;
  }
  std::vector<Argument> arguments;
  std::vector<std::string> names;
  for (const std::string& text : options.inputs) {
    for (Argument& argument : ReadArgument(text, inputs))
      names.push_back(arguments.emplace_back(std::move(argument)).content.name);
  }
  const std::vector<size_t> targets = InContext(model, [&] { return AssignInputs(inputs, names); });
  std::vector<Tensor> tensors(inputs.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const InputInfo& input = inputs[targets[i]];
    tensors[targets[i]] =
        InContext([&] { return fmt::format("{}: for input '{}' ({})", arguments[i].origin, input.name, input); },
                  [&] { return ToInput(arguments[i], input, options.picture); });
    InContext([&] { return fmt::format("{}: {}", model(), arguments[i].origin); },
              [&] { CheckInput(input, tensors[targets[i]]); });
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Require(tensors[i].defined() || inputs[i].has_default, "{}: input '{}' ({}) is missing; give it as '{}=FILE'",
            model(), inputs[i].name, inputs[i], inputs[i].name);
  }
  return tensors;
}

std::vector<Tensor> BindTensors(std::span<const InputInfo> inputs, const std::vector<NamedTensor>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) names.push_back(tensor.name);
  const std::vector<size_t> targets = AssignInputs(inputs, names);
  std::vector<Tensor> bound(inputs.size());
  for (size_t i = 0; i < tensors.size(); ++i) bound[targets[i]] = tensors[i].tensor;
  return bound;
}

Shape ShapeWithFreeSizes(const ValueInfo& info, const FreeSize& free_size) {
  Shape shape;
  if (!info.shape) return shape;
  size_t earlier_free = 0;
  for (const DeclaredDim& dim : *info.shape)
    shape.push_back(dim.size ? *dim.size : free_size(shape.size(), earlier_free++));
  return shape;
}

std::vector<Tensor> RandomInputs(std::span<const InputInfo> inputs, const FreeSize& free_size) {
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<Tensor> tensors(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const InputInfo& input = inputs[k];
    if (input.has_default) continue;
    Require(input.shape.has_value(), "input '{}' declares no shape; give it as a file, or set it with --input-shape",
            input.name);
    Tensor& tensor = tensors[k] =
        InContext([&] { return fmt::format("input '{}'", input.name); },
                  [&] { return Tensor::Zeros(TypeOf(input), ShapeWithFreeSizes(input, free_size)); });
    for (int64_t i = 0; i < tensor.count() && tensor.dtype() != DType::kString; ++i) {
      const auto draw = static_cast<uint32_t>(engine());
      if (IsFloat(tensor.dtype())) {
        tensor.SetReal(i, (draw >> 8) * 0x1p-23 - 1);
      } else {
        tensor.SetInteger(i, tensor.element_size() == 1 && tensor.dtype() != DType::kBool ? draw : draw & 1);
      }
    }
  }
  return tensors;
}

}  // namespace edgeinfer
