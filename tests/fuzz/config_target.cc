// The configuration struct, and what an accepted one does to a model. Nearly all of its 18 kB must be zero, so the
// input is a list of edits to the defaults: some fill an entry properly, and some write any byte anywhere.
#include <cstring>

#include "fuzz/byte_reader.h"
#include "fuzz/targets.h"
#include "graph/walk.h"
#include "onnx/writer.h"
#include "runtime/load.h"
#include "runtime/session.h"
#include "support/graph_text.h"
#include "transforms/pass.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

ModelSource MakeSubject() {
  Model model = ParseModel(
      "input x float32[N,2,H,W]; input y float32[N,2]; default gain float32[1]{2};"
      "c = Relu(Add(Conv<strides=[2,2]>(Pad(x, [0,0,1,1,0,0,1,1]), float32[2,2,3,3]), float32[2,1,1]));"
      "flat = Reshape(Identity(c), Concat<axis=0>(Slice(Shape(c), [0], [1]), [-1]));"
      "return Mul(flat, gain), Add(y, Flatten(GlobalAveragePool(c))), ConstantOfShape(Shape(x))");
  (*model.graph->inputs()[0]->declared->shape)[0].denotation = "B";
  return ModelSource::FromBytes(SerializeModel(model));
}

std::string_view TakeName(ByteReader& reader) {
  constexpr std::string_view kKnown[] = {"N", "H", "W", "B", "x", "y", "gain", ""};
  const auto choice = reader.Take<uint8_t>();
  return choice < 128 ? kKnown[choice % std::size(kKnown)] : AsText(reader.TakeBytes(reader.Take<uint8_t>()));
}

int64_t TakeSize(ByteReader& reader) {
  const auto choice = reader.Take<uint8_t>();
  return choice < 128 ? choice % 10 - 1 : choice < 191 ? (int64_t{1} << (choice - 128)) : reader.Take<int64_t>();
}

// Raw bytes come last, as the functions that add an entry trust the counts.
void AddEntry(ByteReader& reader, ei_transform_config& config) {
  const auto kind = reader.Take<uint8_t>() % 7;
  if (kind <= 1) {
    const std::string_view name = TakeName(reader);
    AddDimOverride(config, kind, name, TakeSize(reader));
  } else if (kind == 2) {
    std::vector<int64_t> dims(reader.Take<uint8_t>() % 14);
    for (int64_t& size : dims) size = TakeSize(reader);
    AddInputShape(config, TakeName(reader), dims);
  } else if (kind <= 4) {
    (kind == 3 ? AddSkippedPass : AddOnlyPass)(config, AllPasses()[reader.Take<uint8_t>() % AllPasses().size()]->name);
  } else if (kind == 5) {
    config.growth_budget = TakeSize(reader);
  } else {
    config.level = reader.Take<uint8_t>() % 4;
    config.flags = reader.Take<uint8_t>() % 3;
  }
}

// At an odd address and with nothing after it, so that a cast or a read past the end shows.
TransformConfig Decode(ByteReader& reader) {
  ei_transform_config config = TransformConfig().fields();
  for (int left = reader.Take<uint8_t>() % 80; left > 0 && !reader.empty(); --left) AddEntry(reader, config);
  const size_t size = sizeof config - reader.Take<uint16_t>() % (sizeof config + 1);
  std::vector<std::byte> memory(1 + size);
  const std::span bytes = std::span(memory).subspan(1);
  std::memcpy(bytes.data(), &config, size);
  while (!reader.empty() && size > 0) {
    const size_t position = reader.Take<uint16_t>() % size;
    bytes[position] = reader.Take<std::byte>();
  }
  return TransformConfig(bytes);
}

void LoadAndRun(const ModelSource& source, const TransformConfig& config) {
  Session session(source, {config, 1});
  std::vector<Tensor> inputs;
  for (const InputInfo& input : session.inputs()) {
    Shape shape;
    for (const DeclaredDim& dim : input.shape.value()) shape.push_back(dim.size.value_or(3));
    inputs.push_back(Tensor::Zeros(input.dtype, shape));
  }
  session.Run(inputs);
}

}  // namespace

void FuzzConfig(ByteSpan bytes) {
  static const ModelSource subject = MakeSubject();
  ByteReader reader(bytes);
  TransformConfig config;
  IsAccepted([&] { return TransformConfig(bytes); });
  if (!IsAccepted([&] { config = Decode(reader); })) return;
  IsAccepted([&] { LoadAndRun(subject, config); });
  IsAccepted([&] {
    Model model = ReadWholeModel(subject);
    TransformForSaving(model, config);
    VerifyGraph(*model.graph);
    SerializeModel(model);
  });
}

}  // namespace edgeinfer
