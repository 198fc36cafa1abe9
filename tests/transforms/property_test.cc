// Random graphs with shared values and subgraphs, under random subsets of the passes, against the graph as written.
#include <random>

#include "support/environment.h"
#include "transforms/pass.h"
#include "transforms/saved.h"

namespace edgeinfer {
namespace {

// Every piece maps [N,4,4,4] to the same shape, so any can follow any, and a wrong axis raises no error.
// {0} and {1} are earlier values; {2} is a name of the piece's own.
constexpr const char* kPieces[] = {
    "Relu({0})",
    "Clip({0}, -0.3, 0.8)",
    "Tanh({0})",
    "Add({0}, {1})",
    "Mul({0}, Sigmoid({0}))",
    "Mul(Tanh({0}), {1})",
    "Identity({0})",
    "Dropout({0})",
    "Mul({0}, float32[4,1,1])",
    "Add({0}, float32[1,4,1,1])",
    "Sub({0}, float32[4])",
    "Mul({0}, 1)",
    "Add({0}, Neg(float32[4,4]))",
    "Add({0}, Constant<value_float=0.5>())",
    "Conv({0}, shared)",
    "Conv<pads=[1,1,1,1], group=4>({0}, float32[4,1,3,3], float32[4])",
    "Conv<group=2>(Pad({0}, [0,0,1,0,0,0,0,1]), float32[4,2,2,2])",
    "ConvTranspose<strides=[2,2]>(MaxPool<kernel_shape=[2,2], strides=[2,2]>({0}), float32[4,4,2,2])",
    "BatchNormalization({0}, float32[4], float32[4], float32[4], float32[4]{{0.7,1.2}})",
    "AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>({0})",
    "Transpose<perm=[0,2,3,1]>({0})",
    "Transpose<perm=[0,3,1,2]>({0})",
    "Transpose<perm=[0,1,3,2]>({0})",
    "Cast<to=1>(Cast<to=11>({0}))",
    "Reshape(Flatten({0}), Shape({1}))",
    "Reshape(Transpose<perm=[0,2,1]>(Reshape({0}, [0,8,-1])), [-1,4,4,4])",
    "Squeeze(Unsqueeze({0}, [1]), [1])",
    "Slice(Slice(Concat<axis=1>({0}, {1}), [1], [7], [1]), [1], [5], [1])",
    "Slice({0}, [-1], [-9], [2], [-1])",
    "Expand(ReduceMean<axes=[1]>({0}), Shape({1}))",
    "Mul({0}, GlobalAveragePool({1}))",
    "Softmax<axis=1>({0})",
    "Add(MatMul({0}, float32[4,4]), float32[4])",
    "Reshape(Add(MatMul(Reshape({0}, [-1,4]), float32[4,4]), float32[4]), [-1,4,4,4])",
    "Div(Mul({0}, Clip(Add({0}, 3), 0, 6)), 6)",
    "Mul(Mul({0}, Add(Erf(Div({0}, 1.4142135)), 1)), 0.5)",
    "Sub({0}, ReduceMean<axes=[-1]>({0})); {2} = Div({2}, Sqrt(Add(ReduceMean<axes=[-1]>(Mul({2}, {2})), 0.1)))",
    "Resize<mode='linear'>(Slice({0}, [0,1], [2,3], [2,3]), _, float32[4]{{1,1,2,2}})",
};

class Generator {
 public:
  explicit Generator(unsigned seed) : engine_(seed) {}

  std::string Model() {
    std::vector<std::string> values = {"x"};
    std::string text = fmt::format("opset {}; input x float32[{},4,4,4]; input flag bool[]; shared = float32[4,4,1,1];",
                                   Below(2) == 0 ? 13 : 17, Below(2) == 0 ? "N" : "2");
    text += Statements(values, 4 + Below(14), 0);
    return text + fmt::format("return {}, {}", values.back(), values[Below(values.size())]);
  }

  ei_transform_config Passes() {
    ei_transform_config config = TransformConfig().fields();
    const size_t skipped_in_four = Below(4);
    for (const Pass* pass : AllPasses()) {
      if (Below(4) < skipped_in_four) AddSkippedPass(config, pass->name);
    }
    return config;
  }

 private:
  size_t Below(size_t bound) { return engine_() % bound; }

  // Mostly the latest, so that chains form.
  std::string Pick(const std::vector<std::string>& values) {
    return Below(3) > 0 ? values.back() : values[Below(values.size())];
  }

  std::string Body(std::vector<std::string> values, int depth, const char* first_results = "") {
    const std::string statements = Statements(values, Below(4), depth + 1);
    return fmt::format("{} return {}{}", statements, first_results, Pick(values));
  }

  std::string Expression(const std::vector<std::string>& values, const std::string& name, int depth) {
    const std::string first = Pick(values);
    const size_t kind = depth < 2 ? Below(16) : 2;
    if (kind == 0) {
      constexpr const char* kConditions[] = {"flag", "Not(flag)", "bool[]{1}",
                                             "Equal(Gather(Shape(x), int64[]{1}), int64[]{5})"};
      const std::string then_branch = Body(values, depth);
      const std::string else_branch = Body(values, depth);
      return fmt::format("If<then_branch={{{}}}, else_branch={{{}}}>({})", then_branch, else_branch,
                         kConditions[Below(4)]);
    }
    if (kind == 1) {
      std::vector<std::string> inner = values;
      inner.push_back(name + "c");
      const std::string body = Body(inner, depth, "go, ");
      return fmt::format("Loop<body={{input i int64[]; input go bool[]; input {}c float32; {}}}>(int64[]{{{}}}, _, {})",
                         name, body, Below(3), first);
    }
    const std::string second = Pick(values);
    return fmt::format(fmt::runtime(kPieces[Below(std::size(kPieces))]), first, second, name);
  }

  std::string Statements(std::vector<std::string>& values, size_t count, int depth) {
    std::string text;
    for (size_t i = 0; i < count; ++i) {
      const std::string name = fmt::format("v{}", ++names_);
      text += fmt::format("{} = {}; ", name, Expression(values, name, depth));
      values.push_back(name);
    }
    return text;
  }

  std::mt19937 engine_;
  int names_ = 0;
};

TEST(Passes, KeepTheResultsOfRandomGraphsInAnySubset) {
  const int64_t count = NumberFromEnvironment("EDGEINFER_RANDOM_GRAPHS", 150);
  constexpr Tolerance kAccumulatedNoise = {.relative = 1e-3, .absolute = 1e-3};
  for (int seed = 0; seed < count; ++seed) {
    Generator generator(static_cast<unsigned>(seed));
    const std::string text = generator.Model();
    const ei_transform_config config = generator.Passes();
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, text));
    const Saved saved(text, config);
    ASSERT_TRUE(saved.MatchesOriginal(kAccumulatedNoise));
    ASSERT_TRUE(AsText(Saved(text, config).source.bytes()) == AsText(saved.source.bytes()))
        << "saving is not repeatable";

    Session reference(saved.original, AtLevel(EI_LEVEL_NONE));
    Session fast(saved.original, {TransformConfig(config), 1});
    for (const int64_t batch : {2, 1, 0, 2})
      ASSERT_TRUE(SameOutputs(fast, reference, InputsFor(fast, batch), kAccumulatedNoise)) << "batch " << batch;
  }
}

}  // namespace
}  // namespace edgeinfer
