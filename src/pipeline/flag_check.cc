#include "pipeline/flag_check.h"

#include <algorithm>

#include "base/usage_error.h"

namespace edgeinfer {
namespace {

struct GivenFlag {
  const char* name;
  bool given;
};

void RefuseUnless(bool applies, std::initializer_list<GivenFlag> flags, std::string_view reason) {
  for (const GivenFlag& flag : flags) {
    if (flag.given && !applies) throw UsageError(fmt::format("{} {}; leave it out", flag.name, reason));
  }
}

}  // namespace

void RequireInputFlagsApply(const PipelineOptions& options, const InputContents& contents) {
  const Recipe& flags = options.recipe;
  const PictureRecipe& picture = flags.picture;
  RefuseUnless(contents.pictures,
               {{"--normalize", picture.normalization.has_value()},
                {"--mean", !picture.mean.empty()},
                {"--std", !picture.deviation.empty()},
                {picture.bgr.value_or(true) ? "--bgr" : "--rgb", picture.bgr.has_value()},
                {"--fit", picture.fit.has_value()},
                {"--filter", picture.filter.has_value()},
                {"--crop-share", picture.crop_share.has_value()},
                {"--crop", !picture.crop.empty()}},
               "prepares pictures, but no INPUT is a picture, and arrays go to the model as they are");
  RefuseUnless(
      contents.sound,
      {{"--rate", flags.rate.has_value()}, {"--window", flags.window.has_value()}, {"--hop", flags.hop.has_value()}},
      "is for sound, but no INPUT is sound");
  RefuseUnless(contents.tables, {{"--columns", !flags.columns.empty()}},
               "chooses from a table, but no INPUT is a table");
  RefuseUnless(contents.raw, {{"--raw", options.raw.has_value()}},
               "is for bytes without a header, but no INPUT is that");
}

void RequireAnswerFlagsApply(const Recipe& flags, const Answers& answers) {
  const bool boxes = !answers.boxes.empty();
  const bool thresholded = boxes || (!answers.masks.empty() && answers.masks[0].is_thresholded) ||
                           (!answers.is_decoded() && answers.items[0].start && answers.outputs.size() == 1 &&
                            answers.outputs[0].tensor.count() == answers.item_count());
  RefuseUnless(boxes, {{"--iou", flags.iou.has_value()}}, "is for boxes, but the outputs are not read as boxes");
  RefuseUnless(
      thresholded, {{"--threshold", flags.threshold.has_value()}},
      "is for boxes, a mask of one channel, or one probability per window of sound, but the answer is none of those");
  RefuseUnless(boxes || !answers.is_decoded(), {{"--top", flags.top.has_value()}},
               "limits scores or boxes, but the answer is text or a mask");
}

}  // namespace edgeinfer
