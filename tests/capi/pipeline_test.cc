// What only C and C++ see of the pipeline. tests/python/test_pipeline.py compares its answers with the command's.
#include "edgeinfer/pipeline.hpp"

#include <gmock/gmock.h>

#include "base/json.h"
#include "media/picture/picture_file.h"

namespace edgeinfer {
namespace {

constexpr const char* kFashionModel = "examples/fashion/model.onnx";
constexpr const char* kBoot = "examples/fashion/boot.png";

TEST(CApiPipeline, AFrameInWideRowsGivesTheFindingsOfItsFile) {
  ei::Pipeline pipeline(kFashionModel, {"--top", "2", "--threads=1"});
  const std::vector<ei::Finding> expected = pipeline(kBoot);
  ASSERT_EQ(expected.size(), 2U);
  EXPECT_EQ(std::tuple(expected[0].index, expected[0].label), std::tuple(9, "ankle boot"));
  EXPECT_THAT(pipeline.TakeNotes(), testing::HasSubstr("28x28, grey"));

  // Four bytes a pixel, and nothing after the last row's pixels.
  constexpr size_t kSide = 28;
  constexpr size_t kStride = 128;
  const Tensor pixels = DecodePicture(FileBytes(kBoot).bytes()).pixels;
  std::vector<uint8_t> frame((kSide - 1) * kStride + 4 * kSide, 255);
  for (size_t i = 0; i < kSide * kSide; ++i)
    std::copy_n(pixels.data<uint8_t>() + 3 * i, 3, &frame[i / kSide * kStride + i % kSide * 4]);
  pipeline.PutRaw("bgra:28x28:128", frame.data(), frame.size());
  ASSERT_TRUE(pipeline.Next());
  EXPECT_EQ(pipeline.Findings().at(0).score, expected[0].score);
  EXPECT_NE(ParseJson(pipeline.Json()).Find("outputs"), nullptr);
  EXPECT_FALSE(pipeline.Next());
  EXPECT_THROW(pipeline.Json(), ei::Error);
  EXPECT_THROW(pipeline.PutRaw("bgra:28x28:128", frame.data(), frame.size() - 1), ei::Error);
  EXPECT_EQ(pipeline.TakeNotes(), "");
}

TEST(CApiPipeline, CanBeCancelledAndRefusesBadArguments) {
  ei::Pipeline pipeline(kFashionModel, {"--threads=1"});
  EXPECT_FALSE(pipeline.Next());
  pipeline.PutFile(kBoot);
  pipeline.Cancel();
  int32_t has_answer = 7;
  EXPECT_EQ(ei_pipeline_next(pipeline.get(), &has_answer), EI_CANCELLED);
  EXPECT_EQ(has_answer, 7);
  pipeline.Resume();
  EXPECT_FALSE(pipeline(kBoot).empty());

  ei_finding finding{};
  EXPECT_EQ(ei_pipeline_finding(pipeline.get(), 0, &finding), EI_INVALID_ARGUMENT);
  EXPECT_EQ(ei_pipeline_put_raw(pipeline.get(), "rgb24", "", 0), EI_INVALID_ARGUMENT);
  EXPECT_EQ(ei_pipeline_put_bytes(pipeline.get(), nullptr, 1), EI_INVALID_ARGUMENT);
  EXPECT_EQ(ei_pipeline_next(nullptr, &has_answer), EI_INVALID_ARGUMENT);
  EXPECT_THROW(ei::Pipeline(kFashionModel, {"--top"}), ei::Error);
}

}  // namespace
}  // namespace edgeinfer
