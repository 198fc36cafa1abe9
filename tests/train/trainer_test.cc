// The trainer on every target. Python's tests try its options and its errors more widely.
#include "train/trainer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <filesystem>

#include "base/file.h"
#include "base/json.h"
#include "media/array/npz.h"
#include "support/graph_text.h"
#include "support/models.h"
#include "train/config.h"

namespace edgeinfer {
namespace {

std::map<std::string, Tensor> ArraysIn(const std::string& path) {
  std::map<std::string, Tensor> arrays;
  for (const NamedTensor& array : DecodeNpz(FileBytes(path).bytes())) arrays[array.name] = array.tensor;
  return arrays;
}

double LargestDifference(const Tensor& a, const Tensor& b) {
  double largest = 0;
  for (int64_t i = 0; i < a.count(); ++i) {
    const double difference = std::abs(a.Real(i) - (b.defined() ? b.Real(i) : 0));
    largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
  }
  return largest;
}

Tensor RowsOf(const Tensor& all, int64_t first, int64_t most) {
  Shape shape = all.shape();
  shape[0] = std::min(most, all.dim(0) - first);
  return Tensor(all.dtype(), shape, {all.memory(), all.memory().get() + all.byte_count() / all.dim(0) * first}).Clone();
}

double NumberIn(const JsonValue& object, const char* key) {
  return object.Find(key) != nullptr ? std::stod(object.Find(key)->text) : 0;
}

ei_train_config ConfigOf(const JsonValue& settings) {
  const JsonValue& optimizer = *settings.Find("optimizer");
  ei_train_config config =
      DefaultTrainConfig(optimizer.Find("name")->text == "sgd" ? EI_OPTIMIZER_SGD : EI_OPTIMIZER_ADAMW);
  const std::vector<std::string> losses = {"cross_entropy", "mse", "bce_with_logits", "l1"};
  config.loss = static_cast<uint32_t>(std::ranges::find(losses, settings.Find("loss")->text) - losses.begin());
  config.batch_norm = settings.Find("batch_norm")->text == "train" ? EI_BATCH_NORM_TRAIN : EI_BATCH_NORM_FROZEN;
  config.learning_rate = NumberIn(optimizer, "lr");
  config.weight_decay = NumberIn(optimizer, "weight_decay");
  config.momentum = NumberIn(optimizer, "momentum");
  if (const JsonValue* betas = optimizer.Find("betas")) {
    config.beta1 = std::stod(betas->items[0].text);
    config.beta2 = std::stod(betas->items[1].text);
    config.epsilon = NumberIn(optimizer, "eps");
  }
  return config;
}

void ExpectAsPyTorch(const std::string& folder) {
  const JsonValue settings = ParseJson(AsText(FileBytes(folder + "/case.json").bytes()));
  const JsonValue& tolerance = *settings.Find("tolerance");
  std::vector<std::string> names;
  for (const JsonValue& name : settings.Find("trainable")->items) names.push_back(name.text);
  Trainer trainer(TrainableModel(ModelSource::FromFile(folder + "/model.onnx")), ConfigOf(settings), names, {}, 2);
  const auto data = ArraysIn(folder + "/batches.npz");
  const auto expected = ArraysIn(folder + "/expected.npz");
  std::vector<Tensor> initial;
  for (const NamedTensor& weight : trainer.weights()) initial.push_back(weight.tensor.Clone());
  double largest = 0;
  for (const std::string& name : names)
    largest = std::max(largest, LargestDifference(expected.at("gradient/" + name), {}));

  const auto size = static_cast<int64_t>(NumberIn(settings, "batch_size"));
  for (int64_t step = 0; step < expected.at("loss").count(); ++step) {
    TrainingBatch batch{.target = RowsOf(data.at("target"), step * size, size)};
    for (const InputInfo& input : trainer.inputs())
      batch.inputs.push_back(RowsOf(data.at(input.name), step * size, size));
    const double loss = expected.at("loss").Real(step);
    EXPECT_NEAR(trainer.Step(batch), loss, NumberIn(tolerance, "loss") * loss);
    for (size_t k = 0; step == 0 && k < names.size(); ++k) {
      EXPECT_LE(LargestDifference(trainer.gradients()[k], expected.at("gradient/" + names[k])),
                NumberIn(tolerance, "gradient") * largest)
          << names[k];
    }
  }
  for (size_t k = 0; k < initial.size(); ++k) {
    const auto& [name, weight] = trainer.weights()[k];
    const Tensor& wanted = expected.contains("weight/" + name) ? expected.at("weight/" + name) : initial[k];
    EXPECT_LE(LargestDifference(weight, wanted), NumberIn(tolerance, "weight") * LargestDifference(initial[k], wanted))
        << name;
  }
}

TEST(Trainer, MatchesPyTorch) {
  int cases = 0;
  for (const auto& folder : std::filesystem::directory_iterator("tests/cases/training")) {
    SCOPED_TRACE(folder.path());
    ExpectAsPyTorch(folder.path());
    ++cases;
  }
  EXPECT_GE(cases, 10);
}

ei_train_config ForMse() {
  ei_train_config config = DefaultTrainConfig();
  config.loss = EI_LOSS_MSE;
  return config;
}

std::string KernelsOfAStep(Trainer& trainer, const TrainingBatch& batch) {
  trainer.session().StartProfiling();
  trainer.Step(batch);
  std::string kernels;
  for (const ProfileEntry& step : trainer.session().Profile()) kernels += step.op_type + ":" + step.kernel + " ";
  return kernels;
}

TEST(Trainer, KeepsTheInferenceKernelsOfAFrozenTrunk) {
  const std::string head = "return Gemm(Flatten(GlobalAveragePool(f)), w)";
  const std::string start = "input x float32[N,8,6,6]; default w float32[16,3];";
  const TrainingBatch batch = {{RandomTensor(DType::kFloat32, {2, 8, 6, 6}, 1)},
                               RandomTensor(DType::kFloat32, {2, 3}, 2)};
  Trainer floats(TrainableModel(SourceOf(
                     start + "f = Relu(Conv<group=16>(Relu(Conv(x, float32[16,8,1,1])), float32[16,1,3,3]));" + head)),
                 ForMse(), {{"w"}}, {}, 1);
  EXPECT_NE(KernelsOfAStep(floats, batch).find("conv+depthwise"), std::string::npos);
  Trainer integers(TrainableModel(SourceOf(start +
                                           "z = int8[]{0}; q = DequantizeLinear(QuantizeLinear(x, 0.01, z), 0.01, z);"
                                           "c = Conv(q, DequantizeLinear(int8[16,8,1,1], 0.01, z));"
                                           "f = DequantizeLinear(QuantizeLinear(c, 0.05, z), 0.05, z);" +
                                           head)),
                   ForMse(), {{"w"}}, {}, 1);
  EXPECT_NE(KernelsOfAStep(integers, batch).find("Int8Conv"), std::string::npos);
}

TEST(Trainer, StaysChannelsLastAndKeepsOneTensorPerBlock) {
  std::string text = "input x float32[N,16,H,W]; v0 = Relu(x);";
  constexpr int kBlocks = 8;
  for (int k = 0; k < kBlocks; ++k) {
    text += fmt::format(
        "v{} = HardSwish(BatchNormalization(Conv<group=16, pads=[1,1,1,1]>(v{}, float32[16,1,3,3]), float32[16], "
        "float32[16], float32[16], float32[16]));",
        k + 1, k);
  }
  ei_train_config config = ForMse();
  config.batch_norm = EI_BATCH_NORM_TRAIN;
  Trainer trainer(TrainableModel(SourceOf(text + "return Flatten(GlobalAveragePool(v8))")), config, std::nullopt, {},
                  1);
  const TrainingBatch batch = {{RandomTensor(DType::kFloat32, {2, 16, 24, 24}, 1)},
                               RandomTensor(DType::kFloat32, {2, 16}, 2)};
  const int64_t before = MemoryInUse();
  trainer.session().StartProfiling();
  trainer.Step(batch);
  // Keeping every activation would take three per block.
  EXPECT_LT(MemoryInUse() - before, (kBlocks + 6) * batch.inputs[0].byte_count());
  int transposes = 0;
  for (const ProfileEntry& step : trainer.session().Profile())
    transposes += step.op_type == "Transpose" && step.kernel != "view" ? 1 : 0;
  EXPECT_EQ(transposes, 1);
}

TEST(Trainer, RefusesAnOperatorWithoutAGradientUnlessWhatLiesBeforeItIsFrozen) {
  for (const char* middle : {"Det(Reshape(h, [-1,1,2,2]))", "DequantizeLinear(QuantizeLinear(h, 0.1), 0.1)",
                             "If<then_branch={return h}, else_branch={return Neg(h)}>(c)"}) {
    const ModelSource source =
        SourceOf(fmt::format("input x float32[N,3]; input c bool[]; default a float32[3,4]; default b float32[1]; h = "
                             "MatMul(x, a); return Mul({}, b)",
                             middle));
    EXPECT_TRUE(FailsWith(
        [&] {
          Trainer(TrainableModel(source), ForMse(), {{"a", "b"}}, {}, 1);
        },
        std::string(middle, std::strcspn(middle, "(<")) + " has no gradient. Freeze"));
    EXPECT_NO_THROW(Trainer(TrainableModel(source), ForMse(), {{"b"}}, {}, 1));
  }
}

// With an input of ones and a target of zeros, the output shows the mask, and the gradient must show the same one.
TEST(Trainer, DrawsOneDropoutMaskForBothDirectionsAndAnotherForTheNextStep) {
  ei_train_config config = ForMse();
  config.learning_rate = 0;
  Trainer trainer(TrainableModel(SourceOf(
                      "input x float32[N,4000]; default w float32[4000]; return Dropout(Mul(x, w), 0.25, bool[]{1})")),
                  config, {{"w"}}, {}, 2);
  TrainingBatch batch = {{Tensor(DType::kFloat32, {1, 4000})}, Tensor::Zeros(DType::kFloat32, {1, 4000})};
  std::fill_n(batch.inputs[0].data<float>(), 4000, 1.0F);
  trainer.Step(batch);
  const Tensor first = trainer.scores().Clone();
  int dropped = 0;
  for (int64_t i = 0; i < 4000; ++i) {
    dropped += first.Real(i) == 0 ? 1 : 0;
    ASSERT_NEAR(first.Real(i), first.Real(i) == 0 ? 0 : trainer.weights()[0].tensor.Real(i) / 0.75, 1e-6);
    ASSERT_NEAR(trainer.gradients()[0].Real(i), 2 * first.Real(i) / 0.75 / 4000, 1e-8);
  }
  EXPECT_NEAR(dropped, 1000, 110);  // Four standard deviations.
  trainer.Step(batch);
  EXPECT_NE(trainer.scores(), first);
  trainer.Evaluate(batch);
  EXPECT_EQ(trainer.scores().Reshaped({4000}), trainer.weights()[0].tensor);
}

}  // namespace
}  // namespace edgeinfer
