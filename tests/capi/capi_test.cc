// The C API, mostly through its C++ wrapper.
#include <gmock/gmock.h>

#include <thread>

#include "base/json.h"
#include "edgeinfer/edgeinfer.hpp"
#include "support/models.h"
#include "support/scoped.h"
#include "transforms/config.h"

namespace edgeinfer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kEndless =
    "input trips int64[]; return Loop<body={input i int64[]; input go bool[]; input v float32[]; return go, Add(v, 1)}>"
    "(trips, _, 0)";

ei::Source Text(std::string_view text) {
  const ModelSource source = SourceOf(text);
  return ei::Source::FromMemory(source.bytes().data(), source.bytes().size());
}

ei::Session SessionOf(std::string_view text) { return ei::Session(ei::Model(Text(text)), 1); }

testing::AssertionResult Refused(const std::function<void()>& action, ei_status status, std::string_view fragment) {
  try {
    action();
  } catch (const ei::Error& error) {
    const bool fits = error.status() == status && std::string_view(error.what()).find(fragment) != std::string::npos;
    return testing::AssertionResult(fits) << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

TEST(CApi, KeepsValuesAndSkipsOutputs) {
  ei::Session session = SessionOf("input x float32[N]; input i int64[]; return Neg(x), Gather(x, i)");
  std::vector<float> x = {1, 2, 3};
  session.SetInput(0, ei::Value::Borrow({3}, x.data(), x.size()));
  session.SetInput(1, ei::Value::Copy<int64_t>({}, {7}));
  session.SetOutput(0, EI_OUTPUT_KEPT);
  session.SetOutput(1, EI_OUTPUT_SKIPPED);
  x[0] = 5;
  session.Run();
  EXPECT_TRUE(Refused([&] { session.OutputInfo(1); }, EI_INVALID_ARGUMENT, "was skipped"));
  const ei::Value first = session.OutputValue(0);

  // Misaligned, as a caller's memory may be.
  std::vector<float> room(4);
  session.SetInput(0, first);
  session.SetOutput(0, ei::Value::Borrow({3}, room.data() + 1, 3));
  session.Run();
  EXPECT_THAT(room, ElementsAre(0, 5, 2, 3));
  EXPECT_EQ(static_cast<const float*>(first.data())[0], -5);

  session.SetOutput(0, ei::Value::Borrow({4}, room.data(), 4));
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_INVALID_ARGUMENT, "the value bound to it is float32 [4]"));
  EXPECT_TRUE(Refused([&] { session.SetOutput(2, EI_OUTPUT_READ); }, EI_INVALID_ARGUMENT, "no output 2"));
  EXPECT_TRUE(Refused([&] { session.SetInput(0, ei::Value::Sequence({&first})); }, EI_INVALID_ARGUMENT, "is sequence"));
}

TEST(CApi, TracesTheLastRun) {
  ei::Session session = SessionOf("input x float32[1]; return Floor(x)");
  session.SetInput<float>(0, {1}, {1.5F});
  session.Run();
  EXPECT_EQ(session.Trace(), "[]");
  session.SetTracing(true);
  session.Run();
  session.Run();
  const JsonValue events = ParseJson(session.Trace());
  ASSERT_EQ(events.items.size(), 1U);
  EXPECT_EQ(events.items[0].Find("args")->Find("op_name")->text, "Floor");
}

TEST(CApi, DescribesAModel) {
  const ei::Model model(Text("input x float32[N,3]; default gain int8[2]{1,2}; return Neg(x), gain"));
  const std::vector<ei::Port> inputs = model.inputs();
  ASSERT_EQ(inputs.size(), 2U);
  EXPECT_EQ(std::tuple(inputs[0].name, inputs[0].type, inputs[0].flags, inputs[0].byte_count),
            std::tuple("x", EI_TYPE_FLOAT32, 0, -1));
  EXPECT_THAT(inputs[0].shape, ElementsAre(-1, 3));
  EXPECT_THAT(inputs[0].dim_names, ElementsAre("N", ""));
  EXPECT_EQ(std::tuple(inputs[1].flags, inputs[1].byte_count), std::tuple(EI_TENSOR_HAS_DEFAULT, 2));
  EXPECT_EQ(model.outputs()[1].type, EI_TYPE_INT8);
  EXPECT_EQ(model.InputIndex("gain"), 1U);
  EXPECT_TRUE(Refused([&] { model.InputIndex("y"); }, EI_INVALID_ARGUMENT, "no input 'y'; the model has 'x', 'gain'"));
  EXPECT_EQ(model.property("version"), "0");
  EXPECT_EQ(ei_model_property(model.get(), "colour"), nullptr);
}

TEST(CApi, RunsOnBuffersOfAnyAlignmentWithoutPadding) {
  ei::Session session = SessionOf("input x float32[N]; return Mul(x, 2)");
  const float values[] = {1, 2, 3};
  for (size_t offset = 0; offset < 4; ++offset) {
    // On the heap and exact, so that AddressSanitizer sees any access past the end.
    std::vector<char> buffer(offset + sizeof values);
    std::memcpy(&buffer[offset], values, sizeof values);
    session.SetInputBytes(0, EI_TYPE_FLOAT32, {3}, &buffer[offset], sizeof values);
    session.Run();
    session.ReadOutputBytes(0, &buffer[offset], sizeof values);
    float results[3];
    std::memcpy(results, &buffer[offset], sizeof results);
    EXPECT_THAT(results, ElementsAre(2, 4, 6));
  }
  session.SetInputBytes(0, EI_TYPE_FLOAT32, {0}, nullptr, 0);
  session.Run();
  EXPECT_TRUE(session.Output<float>(0).empty());
}

TEST(CApi, KeepsOutputsWhileInputsAreSet) {
  ei::Session session = SessionOf("input a int32[1]; input b int32[1]; return b, a");
  session.SetInput<int32_t>(0, {1}, {1});
  session.SetInput<int32_t>(1, {1}, {2});
  for (int step = 0; step < 3; ++step) {
    session.Run();
    for (size_t k = 0; k < 2; ++k) session.SetInput(k, {1}, session.Output<int32_t>(k));
  }
  EXPECT_THAT(session.Output<int32_t>(0), ElementsAre(2));
  EXPECT_THAT(session.Output<int32_t>(1), ElementsAre(1));
}

TEST(CApi, OverridesAndRestoresADefault) {
  ei::Session session = SessionOf("default gain float32[1]{2}; return Neg(gain)");
  session.SetInput<float>(0, {1}, {7});
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(-7));
  session.UnsetInput(0);
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(-2));
}

TEST(CApi, PassesStringsBoolsAndSequences) {
  ei::Session session = SessionOf(
      "input s string[3]; input keep bool[3]; input x float32[3];"
      "return Compress(s, keep), Not(keep), SplitToSequence(x, [1,2])");
  session.SetInput<std::string>(0, {3}, {"caf\xc3\xa9", "b", ""});
  session.SetInputBytes(1, EI_TYPE_BOOL, {3}, "\xfe\0\1", 3);
  session.SetInput<float>(2, {3}, {1, 2, 3});
  session.Run();
  EXPECT_THAT(session.Output<std::string>(0), ElementsAre("caf\xc3\xa9", ""));
  EXPECT_THAT(session.Output<bool>(1), ElementsAre(false, true, false));
  EXPECT_EQ(session.OutputInfo(2).flags, EI_TENSOR_SEQUENCE);
  EXPECT_THAT(session.OutputInfo(2).shape, ElementsAre(2));
  EXPECT_THAT(session.Item<float>(2, 1), ElementsAre(2, 3));
  EXPECT_TRUE(Refused([&] { session.Output<float>(2); }, EI_INVALID_ARGUMENT, "it is a sequence"));
  EXPECT_TRUE(Refused([&] { session.ItemInfo(2, 2); }, EI_INVALID_ARGUMENT, "no item 2"));
  EXPECT_TRUE(Refused([&] { session.ItemInfo(0, 0); }, EI_INVALID_ARGUMENT, "not a sequence"));
  EXPECT_TRUE(
      Refused([&] { session.SetInputBytes(0, EI_TYPE_STRING, {3}, "a\0b\0c", 5); }, EI_INVALID_ARGUMENT, "NUL"));
  EXPECT_TRUE(Refused([&] { session.SetInput<std::string>(0, {3}, {"a"}); }, EI_INVALID_ARGUMENT, "takes 3"));
}

TEST(CApi, NamesABadInputAndKeepsTheOldOne) {
  ei::Session session = SessionOf("input x float32[N,2]; return Neg(x)");
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_FAILED, "model: input 'x' (float32 [N,2]) is missing"));
  EXPECT_TRUE(Refused([&] { session.OutputInfo(0); }, EI_INVALID_ARGUMENT, "until a run has succeeded"));
  session.SetInput<float>(0, {1, 2}, {1, 2});
  const auto refused = [&](size_t index, uint32_t type, const ei::Shape& shape, std::string_view fragment) {
    return Refused([&] { session.SetInputBytes(index, type, shape, "12345678", 8); }, EI_INVALID_ARGUMENT, fragment);
  };
  EXPECT_TRUE(refused(0, EI_TYPE_INT32, {1, 2}, "model: input 'x' must be float32, but is int32"));
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, {2}, "add a batch axis"));
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, {2, 2}, "input 'x': float32 [2,2] takes 16 bytes, but 8 were given"));
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, {-1, 2}, "dims[0] is -1"));
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, {(int64_t{1} << 29) + 1, 2}, "but 8 were given"));  // Wraps to 8 in 32 bits.
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, {INT64_MAX, 2}, "too large"));
  EXPECT_TRUE(refused(0, EI_TYPE_FLOAT32, ei::Shape(13, 1), "rank"));
  EXPECT_TRUE(refused(0, 29, {1, 2}, "element type 29"));
  EXPECT_TRUE(refused(1, EI_TYPE_FLOAT32, {1, 2}, "there is no input 1"));
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(-1, -2));
  float one = 5;
  EXPECT_TRUE(Refused([&] { session.ReadOutputBytes(0, &one, sizeof one); }, EI_INVALID_ARGUMENT, "the buffer has 4"));
  EXPECT_EQ(one, 5);
  EXPECT_TRUE(Refused([&] { session.Output<int32_t>(0); }, EI_INVALID_ARGUMENT, "element type 1, not 6"));
  EXPECT_TRUE(Refused([&] { session.OutputInfo(1); }, EI_INVALID_ARGUMENT, "there is no output 1"));
}

TEST(CApi, RefusesNullAndUnknownFlags) {
  const ei::Source source = Text("input x float32[1]; return x");
  ei_model* model = nullptr;
  ei_session* session = nullptr;
  ei_tensor_info info = {sizeof info};
  for (const ei_status status :
       {ei_source_from_file(nullptr, nullptr), ei_source_from_memory(nullptr, 1, nullptr),
        ei_model_load(nullptr, nullptr, nullptr, &model), ei_model_load(source.get(), nullptr, nullptr, nullptr),
        ei_port_info(nullptr, &info), ei_session_create(nullptr, nullptr, &session),
        ei_session_set_input(nullptr, 0, &info, nullptr, 0), ei_session_run(nullptr, nullptr),
        ei_session_output_info(nullptr, 0, &info), ei_session_read_output(nullptr, 0, nullptr, 0),
        ei_optimize_to_file(source.get(), nullptr, nullptr, nullptr), ei_limit_memory(-1)}) {
    EXPECT_EQ(status, EI_INVALID_ARGUMENT);
  }
  EXPECT_EQ(model, nullptr);
  EXPECT_EQ(ei_model_input(nullptr, 0), nullptr);
  EXPECT_TRUE(Refused([&] { ei::Model(source, nullptr, 4).get(); }, EI_INVALID_ARGUMENT, "flags 0x4"));
  EXPECT_TRUE(Refused([&] { source.Optimized(nullptr, 0, -1); }, EI_INVALID_ARGUMENT, "tolerance"));
  EXPECT_TRUE(Refused([&] { ei::Session(ei::Model(source), 1U << 31).get(); }, EI_INVALID_ARGUMENT, "limit of 256"));
}

TEST(CApi, KeepsEachThreadsError) {
  ASSERT_EQ(ei_limit_memory(-5), EI_INVALID_ARGUMENT);
  std::thread([] {
    EXPECT_TRUE(Refused([] { ei::Source::FromFile("absent.onnx"); }, EI_FAILED, "absent.onnx: "));
  }).join();
  EXPECT_THAT(ei_last_error(), HasSubstr("-5"));
}

TEST(CApi, StopsARunInThreeWays) {
  ei::Session session = SessionOf(kEndless);
  session.SetInput<int64_t>(0, {}, {INT64_MAX});
  EXPECT_TRUE(Refused([&] { session.Run(10); }, EI_TIMED_OUT, "timed out after 0.01 s"));

  std::thread other([&] { session.Cancel(); });
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_CANCELLED, "cancelled"));
  other.join();
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_CANCELLED, "cancelled"));
  session.Resume();

  int polls = 0;
  ei_session_set_poll(
      session.get(), [](void* count) -> int32_t { return ++*static_cast<int*>(count) == 2; }, &polls);
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_CANCELLED, "cancelled"));
  EXPECT_EQ(polls, 2);

  session.SetInput<int64_t>(0, {}, {4});
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(4));
}

TEST(CApi, ReportsTheMemoryLimit) {
  ei::Session session = SessionOf("input size int64[1]; return ConstantOfShape(size)");
  const ScopedMemoryLimit restore(0);
  ei::LimitMemory(MemoryInUse() + 100'000);
  session.SetInput<int64_t>(0, {1}, {1'000'000});
  EXPECT_TRUE(Refused([&] { session.Run(); }, EI_OUT_OF_MEMORY, "needs 4.0 MB"));
  session.SetInput<int64_t>(0, {1}, {2});
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(0, 0));
}

TEST(CApi, OptimizesToMemoryAndToAFile) {
  const ei::Source source = Text("input x float32[N]; return Mul(Identity(x), Add(1, 2))");
  ei_transform_config config = ei::DefaultConfig();
  AddDimOverride(config, EI_DIM_BY_NAME, "N", 2);
  const TemporaryFolder folder;
  source.SaveOptimized(folder.path() / "saved.onnx", &config);
  const ei::Source saved = ei::Source::FromFile(folder.path() / "saved.onnx");
  EXPECT_EQ(saved.bytes(), source.Optimized(&config).bytes());
  EXPECT_EQ(saved.bytes().find("Identity"), std::string::npos);
  const ei::Model model(saved);
  EXPECT_THAT(model.inputs()[0].shape, ElementsAre(2));
  ei::Session session(model);
  session.SetInput<float>(0, {2}, {1, 2});
  session.Run();
  EXPECT_THAT(session.Output<float>(0), ElementsAre(3, 6));
}

TEST(CApi, SavesNothingThatItCouldNotVerifyUnlessAsked) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "saved.onnx";
  const ei::Source unknown = Text("input x float32[1]; return my.Zag(x)");
  EXPECT_TRUE(Refused([&] { unknown.SaveOptimized(path); }, EI_UNVERIFIABLE, "cannot run my.Zag"));
  const ei::Source rounded = Text("input x float32[1,3,9,9]; return Mul(Conv(x, float32[4,3,3,3]), 0.3)");
  EXPECT_TRUE(Refused([&] { rounded.SaveOptimized(path, nullptr, 0, 1e-30); }, EI_MISMATCH, "does not match"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  unknown.SaveOptimized(path, nullptr, EI_OPTIMIZE_NO_VERIFY);
  EXPECT_TRUE(std::filesystem::exists(path));
}

TEST(CApi, RefusesASourceWhoseFileWasTruncated) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "m.onnx";
  WriteFileAtomically(path, SourceOf("return Neg(float32[5000]{2})").bytes());
  const ei::Source source = ei::Source::FromFile(path);
  const ei::Model loaded(source);
  std::filesystem::resize_file(path, 0);
  EXPECT_TRUE(Refused([&] { static_cast<void>(source.bytes()); }, EI_FAILED, "m.onnx: the file has changed"));
  EXPECT_TRUE(Refused([&] { const ei::Model again(source); }, EI_FAILED, "m.onnx: the file has changed"));
  ei::Session session(loaded, 1);
  session.Run();
  EXPECT_EQ(session.Output<float>(0)[4999], -2);
}

}  // namespace
}  // namespace edgeinfer
