// Every gradient rule, on the reference kernels and on the fast ones of each instruction set. The judge takes finite
// differences of the model as it is written, in float64, along random directions.
#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "base/parse.h"
#include "kernels/platform/loop_choice.h"
#include "ops/evaluate.h"
#include "ops/table.h"
#include "ops/validator.h"
#include "runtime/load.h"
#include "support/graph_text.h"
#include "support/models.h"
#include "transforms/gradients/rule.h"
#include "transforms/gradients/training_graph.h"

namespace edgeinfer {
namespace {

// "NAME[sizes] ...: TEXT". The weights a, b, c, ... are random and trainable; x, y and z are inputs, and N is 3.
constexpr const char* kPointwiseCases[] = {
    "a[2,19]: return Add(Add(Relu(a), Sigmoid(a)), Add(Tanh(a), Clip(a, -0.3, 0.6)))",
    ("a[2,19]: opset 18; v = Mul(a, 5); return Sum(HardSwish(v), HardSigmoid<alpha=0.3>(v), LeakyRelu<alpha=0.2>(v), "
     "Mish(v))"),
    "a[2,19]: opset 24; v = Mul(a, 3); return Mean(Gelu(v), Gelu<approximate='tanh'>(v), Swish<alpha=1.5>(v))",
    "a[2,19]: return Sum(Elu<alpha=0.7>(a), Celu<alpha=2.0>(a), Selu(a), Softplus(a), Softsign(a))",
    "a[2,19]: return Sum(Shrink<bias=0.2>(a), ThresholdedRelu<alpha=0.3>(a), Abs(a), Neg(a), Erf(a), Exp(a))",
    "a[2,19]: v = Mul(a, 0.9); return Sum(Acos(v), Mul(Asin(v), 3), Atan(v), Atanh(v), Asinh(v), Acosh(Add(v, 2)))",
    "a[2,19]: p = Add(a, 1.5); return Sum(Sin(a), Cos(a), Tan(a), Sinh(a), Cosh(a), Log(p), Sqrt(p), Reciprocal(p))",
    "a[2,19]: v = Mul(a, 3); return Mul(a, Sum(Floor(v), Ceil(v), Round(v), Sign(v), Hardmax(v)))",
    "a[2,1,5] b[3,1] c[5]: return Div(Sub(Mul(a, b), c), Add(Mul(b, c), 2))",
    "a[2,1,5] b[3,1] c[5]: return Add(Max(a, b, c), Mul(Min(a, b), 2))",
    "a[3,5] b[5]: return Sum(Pow(a, 2), Pow(a, 3), Pow(Add(a, 2), -0.7), Pow(Add(a, 1.5), b))",
    "a[2,3,4,5] b[3,1,1]: return PRelu(a, b)",
    "a[3,5] b[5]: return Where(Greater(a, 0), Mul(a, a), b)",
    "a[3,5] b[]: return Clip(a, Sub(Mul(b, 0.1), 0.5), Add(Mul(b, 0.1), 0.5))",
    "a[3,5]: return Identity(CastLike(Dropout(a), a))",
    "a[1,4] x[N,4] y[M,1]: return Add(Mul(Add(a, x), y), Mul(a, Slice(y, [0], [1])))",
    "a[4] x[N,4]: v = Mul(a, x); return Mul(v, Compress<axis=0>(v, bool[3]{0,1,0}))",
};

constexpr const char* kReductionCases[] = {
    "a[2,3,4]: return Add(ReduceSum(a, [0,2]), Mul(ReduceMean<axes=[1]>(a), ReduceSum<keepdims=0>(a)))",
    "a[2,3,4]: return Add(ReduceMax<axes=[1], keepdims=0>(a), ReduceMin<axes=[0,1], keepdims=0>(a))",
    ("a[2,3,4]: opset 18; return Sum(ReduceL1(a, [2]), ReduceL2(a, [-1]), ReduceSumSquare(a, [1]), ReduceLogSumExp(a, "
     "[0]))"),
    "a[2,3,4]: return Add(ReduceLogSum<axes=[1]>(Add(a, 1.5)), ReduceProd<axes=[2]>(a))",
    "a[4] x[N,2,5,4]: v = Mul(a, x); return Sum(GlobalAveragePool(v), GlobalMaxPool(v), GlobalLpPool<p=3>(v))",
    "a[3,5]: return Add(CumSum(a, int64[]{1}), CumSum<exclusive=1, reverse=1>(a, int64[]{0}))",
    "a[2,3,4]: return Add(Softmax<axis=1>(a), LogSoftmax(a))",
    "a[2,3,4]: opset 11; return Add(Softmax(a), LogSoftmax<axis=0>(a))",
    "a[2,3,7] b[7] c[7]: return LayerNormalization(a, b, c)",
    "a[2,3,7] b[3,7]: opset 23; return Add(LayerNormalization<axis=1>(a, b), RMSNormalization<axis=1>(a, b))",
    "a[2,4,3,5] b[4] c[4]: return InstanceNormalization(a, b, c)",
    "a[2,6,5] b[6] c[6]: opset 21; return GroupNormalization<num_groups=2>(a, b, c)",
    "a[2,6,2,3] b[3] c[3]: opset 18; return GroupNormalization<num_groups=3>(a, b, c)",
    "a[2,6,2,3]: return Add(LRN<size=4, alpha=0.8>(a), MeanVarianceNormalization(a))",
    "a[3,5]: return Add(LpNormalization(a), LpNormalization<p=1, axis=0>(a))",
    "a[2,21,7,6]: return MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,0], ceil_mode=1>(a)",
    "a[2,3,11]: return MaxPool<kernel_shape=[3], dilations=[2], auto_pad='SAME_LOWER'>(a)",
    "a[2,21,8,8]: return AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(a)",
    ("a[2,5,8,9]: return AveragePool<kernel_shape=[3,3], strides=[2,3], pads=[1,1,1,1], ceil_mode=1, "
     "count_include_pad=1>(a)"),
    "a[2,3,9]: return Add(AveragePool<kernel_shape=[2]>(a), LpPool<kernel_shape=[2]>(a))",
    "a[2,3,4] b[2,4,5]: return Einsum<equation='bij,bjk->bki'>(a, b)",
    "a[2,1,3,4] b[5,4,2] c[3]: return Einsum<equation='...ij,...jk,i->...'>(a, b, c)",
    "a[2,3,4]: return Einsum<equation='ijk->ki'>(a)",
    "a[3,4,2] b[4]: return SoftmaxCrossEntropyLoss<ignore_index=2>(a, int64[3,2]{0,1,2,3,3,1}, Add(b, 2))",
    "a[3,4]: return NegativeLogLikelihoodLoss<reduction='none'>(a, int64[3]{3,0,1})",
};

constexpr const char* kMovementCases[] = {
    "a[4] x[N,3,4]: return Unsqueeze(Squeeze(Reshape(Flatten<axis=2>(Mul(a, x)), [1,-1,6]), [0]), [2])",
    "a[2,3,4]: return Transpose<perm=[1,2,0]>(a)",
    "a[2,1] x[N,2,3]: return Concat<axis=-1>(Mul(x, a), x, Expand(a, Shape(x)))",
    "a[2,9]: p, q, r = Split<axis=1>(a, [2,3,4]); return Concat<axis=1>(r, p)",
    "a[5,9]: return Slice(a, [4,1], [-9,8], [0,1], [-2,3])",
    "a[5,9]: opset 9; return Pad<pads=[1,-2,0,3], value=2.0>(Slice<starts=[1], ends=[4]>(a))",
    "a[3,4]: p = [2,1,1,3]; return Sum(Pad<mode='reflect'>(a, p), Pad<mode='edge'>(a, p), Pad(a, p, 0.5))",
    "a[5,19]: return Gather(a, int64[2,3]{0,4,4,-1,2,0})",
    "a[2,5,3]: return Add(Gather<axis=1>(a, int64[]{-2}), Gather<axis=1>(Gather<axis=1>(a, int64[]{1}), [0]))",
    "a[3,4]: return Add(GatherElements<axis=1>(a, int64[3,2]{0,0,3,1,2,-1}), GatherND(a, int64[2,2]{0,1,2,3}))",
    "a[4,3] b[2,3]: return Add(ScatterND(a, int64[2,1]{3,1}, b), ScatterND<reduction='add'>(a, int64[2,1]{2,2}, b))",
    "a[2,4] b[2,1]: return ScatterElements<axis=1>(a, int64[2,1]{3,1}, b)",
    "a[2,4] b[2,1]: opset 9; return Scatter<axis=1>(a, int64[2,1]{3,1}, b)",
    "a[1,8,2,4]: return SpaceToDepth<blocksize=2>(Tile(DepthToSpace<blocksize=2, mode='CRD'>(a), [2,1,1,2]))",
    "a[4,3]: opset 18; return CenterCropPad(Trilu(ReverseSequence(a, [4,2,3]), int64[]{-1}), [2,5])",
    "a[3,7]: v, i = TopK(a, [3]); return v",
    "a[2,3,4,5]: return Resize(a, _, float32[4]{1,1,2,1.5})",
    ("a[5,3,1,1] x[N,3,4,5]: return Resize<mode='linear', coordinate_transformation_mode='align_corners'>(Conv(x, a), "
     "_, _, [3,5,7,3])"),
    "a[1,2,9,5]: opset 18; return Resize<mode='cubic', antialias=1, axes=[2,3]>(a, _, float32[2]{0.5,2})",
    "a[1,2,3,4]: opset 9; return Upsample<mode='linear'>(a, float32[4]{1,1,2,2})",
};

constexpr const char* kLayerCases[] = {
    "a[5,7] b[7,19] c[19]: return Add(MatMul(a, b), c)",
    "a[2,1,5,7] b[3,7,4]: return MatMul(a, b)",
    "a[2,7,5] b[2,4,7]: return MatMul(Transpose<perm=[0,2,1]>(a), Transpose<perm=[0,2,1]>(b))",
    "a[7] b[2,7,7]: return Add(Add(MatMul(a, b), MatMul(b, a)), MatMul(a, a))",
    "a[7,5] b[19,7] c[5,1]: return Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(a, b, c)",
    "a[6,6] b[6] x[N,6]: return MatMul(Tanh(Gemm<transB=1>(MatMul(x, a), a, b)), float32[6,3])",
    "a[2,3,7,6] b[5,3,3,2] c[5]: return Conv<pads=[1,0,2,1], strides=[2,1]>(a, b, c)",
    "a[2,4,7,8] b[6,2,2,3]: return Conv<group=2, dilations=[2,2], auto_pad='SAME_LOWER', strides=[1,3]>(a, b)",
    "a[2,3,3,3] b[2,3,1,1] c[2]: return Add(Conv(a, b, c), Conv<strides=[2,2], pads=[1,1,1,1]>(a, b))",
    "a[2,3,11] b[6,1,4] c[6]: return Conv<group=3, pads=[5,1], strides=[2]>(a, b, c)",
    "a[2,21,5,12] b[21,1,3,3] c[21]: return Conv<group=21, pads=[1,1,1,1]>(a, b, c)",
    "a[2,5,9,20] b[5,1,5,3]: return Conv<group=5, pads=[2,0,1,1], strides=[2,3], dilations=[1,2]>(a, b)",
    ("a[2,4,3,4] b[4,3,3,2] c[6]: return ConvTranspose<group=2, strides=[2,3], pads=[1,0,0,1], "
     "output_padding=[1,1]>(a, "
     "b, c)"),
    "a[2,3,5] b[3,2,3]: return ConvTranspose<strides=[2], dilations=[2], output_shape=[12]>(a, b)",
    "a[2,5,3,4] b[5,1,4,4] c[5]: return ConvTranspose<group=5, strides=[2,2], auto_pad='SAME_UPPER'>(a, b, c)",
    ("a[4,2,3,3] x[N,2,H,W]: v = Conv<pads=[1,1,1,1]>(x, a); return Add(Conv<strides=[2,2]>(v, float32[4,4,1,1]), "
     "MaxPool<kernel_shape=[1,1], strides=[2,2]>(v))"),
    "a[3,5,2,3] b[5] c[5]: return Relu(BatchNormalization(a, b, c, float32[5], float32[5]{1,2,3,4,5}))",
    ("a[3,5,2,3] b[5] c[5]: y, m, v = BatchNormalization<training_mode=1>(a, b, c, float32[5], float32[5]); return "
     "Clip(y, -0.5, 0.5)"),
    ("a[7,19] b[19] c[19]: y, m, v = BatchNormalization<training_mode=1>(a, b, c, float32[19], float32[19]); return "
     "MatMul(HardSwish(y), Transpose(a))"),
    ("a[4,3,2] b[2,20,2] c[2,20,5] d[2,40] e[2,3,5] f[2,3,5]: y, h, m = LSTM<hidden_size=5, "
     "direction='bidirectional'>(a, b, c, d, int32[3]{4,1,3}, e, f); return Sum(y, h, Mul(m, 2))"),
    "a[3,4,2] b[1,20,2] c[1,20,5]: _, h = LSTM<hidden_size=5, layout=1>(a, b, c); return h",
    ("a[4,3,2] b[2,15,2] c[2,15,5] d[2,30] e[2,3,5]: y, h = GRU<hidden_size=5, direction='bidirectional'>(a, b, c, d, "
     "int32[3]{2,4,3}, e); return Add(y, h)"),
    ("a[4,3,2] b[1,15,2] c[1,15,5] d[1,30]: return GRU<hidden_size=5, linear_before_reset=1, direction='reverse'>(a, "
     "b, "
     "c, d)"),
    ("a[4,3,2] b[1,5,2] c[1,5,5] d[1,10]: return Add(RNN<hidden_size=5>(a, b, c, d), RNN<hidden_size=5, "
     "activations=['Relu']>(a, b, c))"),
    "a[2,4,3,5] b[2,2,6,5] c[2,2,6,7] d[3,6]: opset 23; return Attention<is_causal=1, softcap=2.0>(a, b, c, d)",
    ("a[2,2,6] b[2,3,6] c[2,3,4]: opset 23; return Attention<q_num_heads=2, kv_num_heads=2, scale=0.7>(a, b, c, "
     "bool[2,3]{1,0,1,0,0,0})"),
    ("a[1,2,3,6] b[5,2] c[5,2]: opset 23; return RotaryEmbedding<rotary_embedding_dim=4, interleaved=1>(a, b, c, "
     "int64[1,3]{4,0,2})"),
    "a[2,3,8]: opset 23; return RotaryEmbedding<num_heads=2>(a, float32[2,3,2], float32[2,3,2])",
};

// Past the sizes of the kernels' blocks, and enough work for threads.
constexpr const char* kLargeCases[] = {
    "a[1700,19] b[19,5]: return MatMul(a, b)",
    "a[250,400] b[7,400]: return Gemm<transB=1>(a, b)",
    "a[3,70] b[70,600] c[600]: return Gemm(a, b, c)",
    "a[2,3,26,25] b[4,3,3,3]: return Conv<pads=[1,1,1,1]>(a, b)",
    "a[1,45,4,4] b[9,45,3,3]: return Conv<pads=[1,1,1,1]>(a, b)",
    "a[2,7,40,40] b[7] c[7]: y, m, v = BatchNormalization<training_mode=1>(a, b, c, float32[7], float32[7]); return y",
};

struct GradientCase {
  explicit GradientCase(std::string_view spec) {
    std::string body(spec.substr(spec.find(':') + 2));
    if (body.starts_with("opset")) {
      text = body.substr(0, body.find(';') + 1);
      body.erase(0, text.size());
    }
    for (const std::string_view tensor : Split(spec.substr(0, spec.find(':')), ' ')) {
      const bool is_input = tensor[0] >= 'x';
      text += fmt::format("{} {} float32{};", is_input ? "input" : "default", tensor[0], tensor.substr(1));
      if (!is_input) weights.emplace_back(1, tensor[0]);
    }
    text += body;
  }

  std::string text;
  std::vector<std::string> weights;
};

// By the names of the graph's inputs.
using NamedValues = std::map<std::string, Tensor>;

Tensor RunInFloat64(const Graph& graph, const NamedValues& given) {
  std::unordered_map<const Value*, Tensor> values;
  for (const Value& leaf : graph.leaves()) values[&leaf] = leaf.is_input() ? given.at(leaf.name) : *leaf.initializer();
  for (const Node& node : graph.nodes()) {
    std::vector<Tensor> tensors(node.input_count());
    std::vector<const Tensor*> inputs(node.input_count());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.input(i) == nullptr) continue;
      tensors[i] = values.at(node.input(i));
      const bool is_scales = i > 0 && (node.Is("Resize") || node.Is("Upsample"));
      if (tensors[i].dtype() == DType::kFloat32 && !is_scales) tensors[i] = tensors[i].ConvertedTo(DType::kFloat64);
      inputs[i] = &tensors[i];
    }
    const std::vector<Tensor> results = Evaluate(*ParseOperator(node), Inputs(inputs));
    for (size_t k = 0; k < results.size(); ++k) values[node.output(k)] = results[k];
  }
  return values.at(graph.outputs()[0]);
}

double MeanSquaredError(const Tensor& output, const Tensor& target) {
  double sum = 0;
  for (int64_t i = 0; i < output.count(); ++i) sum += std::pow(output.Real(i) - target.Real(i), 2);
  return sum / static_cast<double>(output.count());
}

struct DirectionalSlope {
  size_t weight;
  Tensor direction;
  double slope;
};

std::vector<DirectionalSlope> FiniteDifferences(const Graph& graph, const GradientCase& test, const NamedValues& values,
                                                const Tensor& target, unsigned directions) {
  constexpr double kStep = 1e-6;
  std::vector<DirectionalSlope> slopes;
  for (size_t k = 0; k < test.weights.size() * directions; ++k) {
    const std::string& name = test.weights[k / directions];
    const Tensor direction = RandomTensor(DType::kFloat32, values.at(name).shape(), 100 + static_cast<unsigned>(k));
    const auto loss_at = [&](double distance) {
      NamedValues moved = values;
      Tensor& weight = moved[name] = moved[name].ConvertedTo(DType::kFloat64);
      for (int64_t i = 0; i < weight.count(); ++i) weight.SetReal(i, weight.Real(i) + distance * direction.Real(i));
      return MeanSquaredError(RunInFloat64(graph, moved), target);
    };
    slopes.push_back({k / directions, direction, (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep)});
  }
  return slopes;
}

void ExpectSlopes(const GradientCase& test, uint32_t level, const std::vector<Tensor>& arguments, double loss,
                  const std::vector<DirectionalSlope>& slopes) {
  Diagnosis diagnosis;
  TrainingGraph graph = MakeTrainingGraph(LoadForRun(SourceOf(test.text), diagnosis),
                                          {LossKind::kMse, BatchNormMode::kAsExported, test.weights});
  Session session(std::make_shared<LoadedModel>(std::move(graph.model), AtLevel(level).transform, KernelOptions()), 3);
  session.StartProfiling();
  const std::span<const Tensor* const> results = session.Run(arguments);
  EXPECT_NEAR(results[0]->Real(0), loss, 1e-5 * loss);
  ASSERT_EQ(results.size(), 2 + test.weights.size());
  for (const auto& [weight, direction, slope] : slopes) {
    const Tensor& gradient = *results[2 + weight];
    ASSERT_EQ(gradient.shape(), direction.shape());
    double along = 0;
    double squares = 0;
    for (int64_t i = 0; i < gradient.count(); ++i) {
      along += gradient.Real(i) * direction.Real(i);
      squares += gradient.Real(i) * gradient.Real(i);
    }
    EXPECT_NEAR(along, slope, 5e-5 * std::sqrt(squares) + 1e-6) << "weight " << test.weights[weight];
  }
  for (const ProfileEntry& step : session.Profile()) {
    const bool has_fast_kernel = FindOperator("edgeinfer." + step.op_type) != nullptr && step.op_type != "SumToShape";
    EXPECT_FALSE(level == EI_LEVEL_ALL && has_fast_kernel && step.kernel == "reference") << step.op_type;
  }
}

void ExpectFiniteDifferences(std::span<const char* const> cases, bool is_large = false) {
  for (const char* spec : cases) {
    SCOPED_TRACE(spec);
    try {
      const GradientCase test(spec);
      const Model model = ParseModel(test.text);
      NamedValues values;
      std::vector<Tensor> arguments;
      for (const Value* input : model.graph->inputs()) {
        Shape shape;
        for (const DeclaredDim& dim : input->declared->shape.value_or(std::vector<DeclaredDim>()))
          shape.push_back(dim.size.value_or(3));
        if (input->initializer() == nullptr)
          arguments.push_back(RandomTensor(DType::kFloat32, shape, values.size() + 50));
        values[input->name] = input->initializer() != nullptr ? *input->initializer() : arguments.back();
      }
      const Tensor output = RunInFloat64(*model.graph, values);
      const Tensor target = RandomTensor(DType::kFloat32, {output.count()}, 7);
      arguments.insert(arguments.end(), {target, Tensor::Scalar(DType::kInt64, 0)});
      for (const std::string& name : test.weights) arguments.push_back(values[name]);
      const auto slopes = FiniteDifferences(*model.graph, test, values, target, is_large ? 1 : 2);
      if (!is_large) ExpectSlopes(test, EI_LEVEL_NONE, arguments, MeanSquaredError(output, target), slopes);
      for (const Loops& loops : UsableLoops()) {
        SCOPED_TRACE(loops.instruction_set);
        OverrideLoops(&loops);
        ExpectSlopes(test, EI_LEVEL_ALL, arguments, MeanSquaredError(output, target), slopes);
      }
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    OverrideLoops(nullptr);
  }
}

TEST(Gradients, OfPointwiseOperators) { ExpectFiniteDifferences(kPointwiseCases); }
TEST(Gradients, OfReductions) { ExpectFiniteDifferences(kReductionCases); }
TEST(Gradients, OfMovements) { ExpectFiniteDifferences(kMovementCases); }
TEST(Gradients, OfLayers) { ExpectFiniteDifferences(kLayerCases); }
TEST(Gradients, OfLayersInSeveralBlocks) { ExpectFiniteDifferences(kLargeCases, /*is_large=*/true); }

TEST(Gradients, EveryRuleHasACase) {
  // Float64 cannot judge a Cast to float32, and the others do not depend on their input's values.
  std::set<std::string> tested = {"Cast", "Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"};
  for (const auto cases : std::initializer_list<std::span<const char* const>>{kPointwiseCases, kReductionCases,
                                                                              kMovementCases, kLayerCases}) {
    for (const char* spec : cases) {
      const Model model = ParseModel(GradientCase(spec).text);
      for (const Node& node : model.graph->nodes()) tested.insert(node.op_type);
    }
  }
  Graph graph;
  Node& node = graph.AddNode();
  for (const OpSpec* spec : AllOperators()) {
    node.op_type = spec->name;
    const bool has_rule = gradients::FindGradientRule(node) != nullptr || gradients::FindSpelling(node) != nullptr;
    EXPECT_TRUE(!has_rule || spec->name.starts_with(kInternalDomain) || tested.contains(node.op_type)) << spec->name;
  }
}

}  // namespace
}  // namespace edgeinfer
