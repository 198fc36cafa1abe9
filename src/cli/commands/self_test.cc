#include "cli/commands/self_test.h"

#include <algorithm>
#include <random>

#include "base/compare.h"
#include "graph/model.h"
#include "onnx/writer.h"
#include "runtime/seeded_inputs.h"
#include "runtime/session.h"

namespace edgeinfer {
namespace {

using Ints = std::vector<int64_t>;

class Network {
 public:
  static constexpr int64_t kChannels = 19;

  Network()
      : x(&model_.graph->AddInput({.name = "x", .dtype = DType::kFloat32, .shape = {{{1}, {kChannels}, {27}, {29}}}})) {
    model_.ir_version = 9;
    model_.opsets[""] = 20;
  }

  Value* Add(const char* type, const std::vector<Value*>& inputs, std::vector<Attribute> attributes = {}) {
    Node& node = model_.graph->AddNode();
    node.op_type = type;
    node.SetInputs(inputs);
    node.attributes = std::move(attributes);
    return &node.AddOutput(type);
  }

  Value* Weights(const Shape& shape, DType dtype = DType::kFloat32) {
    Tensor tensor(dtype, shape);
    for (int64_t i = 0; i < tensor.count(); ++i)
      tensor.SetReal(i, (static_cast<int>(engine_() % 255) - 127) / (IsFloat(dtype) ? 256.0 : 1.0));
    return Constant(tensor);
  }

  Value* Constant(const Tensor& tensor) { return &model_.graph->AddConstant("c", tensor); }

  Value* Requantized(Value* real, double scale) {
    Value* step = Constant(Tensor::Scalar(DType::kFloat32, scale));
    Value* zero = Constant(Tensor::Scalar(DType::kInt8, 3));
    return Add("DequantizeLinear", {Add("QuantizeLinear", {real, step, zero}), step, zero});
  }

  ModelSource Finish(Value* output) {
    model_.graph->AddOutput(*output, {.name = "y"});
    return ModelSource::FromBytes(SerializeModel(model_));
  }

 private:
  Model model_;
  std::mt19937 engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)

 public:
  Value* const x;
};

constexpr int64_t kC = Network::kChannels;
constexpr double kOutputStep = 0.125;

struct Subject {
  const char* name;
  Value* (*build)(Network&);
  double tolerance = 1e-4;
};

const Subject kSubjects[] = {
    {"3x3 convolution",
     [](Network& n) {
       return n.Add("Conv", {n.x, n.Weights({13, kC, 3, 3}), n.Weights({13})}, {{"pads", Ints{1, 1, 1, 1}}});
     }},
    {"1x1 convolution",
     [](Network& n) {
       return n.Add("Relu", {n.Add("Conv", {n.x, n.Weights({37, kC, 1, 1})})});
     }},
    {"depthwise convolution",
     [](Network& n) {
       return n.Add("Conv", {n.x, n.Weights({kC, 1, 3, 3})}, {{"group", kC}, {"strides", Ints{2, 2}}});
     }},
    {"int8 convolution",
     [](Network& n) {
       Value* weights = n.Add("DequantizeLinear", {n.Weights({13, kC, 3, 3}, DType::kInt8),
                                                   n.Constant(Tensor::Scalar(DType::kFloat32, 1.0 / 256))});
       return n.Requantized(n.Add("Conv", {n.Requantized(n.x, 1.0 / 64), weights}), kOutputStep);
     },
     1.01 * kOutputStep},
    {"dense layer",
     [](Network& n) {
       return n.Add("MatMul", {n.x, n.Weights({29, 21})});
     }},
    {"matrix product",
     [](Network& n) {
       return n.Add("MatMul", {n.x, n.Add("Transpose", {n.x}, {{"perm", Ints{0, 1, 3, 2}}})});
     }},
    {"pooling",
     [](Network& n) {
       return n.Add("GlobalAveragePool", {n.Add("MaxPool", {n.x}, {{"kernel_shape", Ints{3, 3}}})});
     }},
    {"activations",
     [](Network& n) {
       return n.Add("Add", {n.Add("Gelu", {n.x}), n.Add("Tanh", {n.Add("Sigmoid", {n.x})})});
     }},
    {"normalization",
     [](Network& n) {
       return n.Add("Softmax", {n.Add("LayerNormalization", {n.x, n.Weights({29})})});
     }},
};

SelfTestResult Check(const Subject& subject) {
  SelfTestResult result{.subject = subject.name};
  try {
    Network network;
    const ModelSource source = network.Finish(subject.build(network));
    ei_transform_config plain = TransformConfig().fields();
    plain.level = EI_LEVEL_NONE;
    Session reference(source, {TransformConfig(plain), /*threads=*/1});
    Session fast(source);
    fast.StartProfiling();
    const std::vector<Tensor> inputs = SeededInputs(fast.inputs(), nullptr);
    result.failure = FindMismatch(*fast.Run(inputs)[0], *reference.Run(inputs)[0], {.absolute = subject.tolerance});
    for (const ProfileEntry& entry : fast.Profile()) {
      if (entry.kernel != "view" && std::count(result.kernels.begin(), result.kernels.end(), entry.kernel) == 0)
        result.kernels.push_back(entry.kernel);
    }
  } catch (const Error& error) {
    result.failure = error.what();
  }
  return result;
}

}  // namespace

std::vector<SelfTestResult> RunSelfTest() {
  std::vector<SelfTestResult> results;
  for (const Subject& subject : kSubjects) results.push_back(Check(subject));
  return results;
}

}  // namespace edgeinfer
