#include "pipeline/pipeline.h"

#include <gmock/gmock.h>

#include "media/picture/picture_file.h"

namespace edgeinfer {
namespace {

class PipelineTest : public testing::Test {
 protected:
  Ranked BestClass(InputInMemory input) {
    Pipeline pipeline(session_, options_, std::move(input));
    const std::optional<Answers> answers = pipeline.Next();
    Ranked best = answers.value().Rank(answers->outputs[0]).at(0).at(0);
    EXPECT_FALSE(pipeline.Next());
    return best;
  }

  static constexpr const char* kPicture = "examples/fashion/boot.png";
  Session session_{ModelSource::FromFile("examples/fashion/model.onnx")};
  PipelineOptions options_;
};

TEST_F(PipelineTest, BytesPixelsAndAPathGiveOneAnswerAndPrintNothing) {
  const std::string bytes(AsText(FileBytes(kPicture).bytes()));
  std::vector<std::string> notes;
  options_.on_note = [&](const std::string& note) { notes.push_back(note); };
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Ranked from_bytes = BestClass(bytes);
  const Ranked from_pixels = BestClass(DecodePicture(AsBytes(bytes)).pixels);
  options_.inputs = {kPicture};
  const Ranked from_path = BestClass({});
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(from_path.label, "ankle boot");
  EXPECT_EQ(from_bytes.score, from_path.score);
  EXPECT_EQ(from_pixels.score, from_path.score);
  EXPECT_THAT(notes, testing::Contains(testing::HasSubstr("28x28, grey")));
}

TEST_F(PipelineTest, WhatIsNoPictureIsRefused) {
  EXPECT_THROW(BestClass(Tensor::Zeros(DType::kFloat32, {28, 28, 3})), Error);
  EXPECT_THROW(BestClass(std::string("\1\2\3")), Error);
}

}  // namespace
}  // namespace edgeinfer
