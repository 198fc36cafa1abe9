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

void RequireStreamFlagsApply(const PipelineOptions& options, const Feed& feed) {
  RefuseUnless(feed.contents().live_frames, {{"--latest", options.latest.value_or(false)}},
               "is for frames from a camera or a pipe, but no INPUT is that");
  RefuseUnless(feed.has_many_items() || options.inputs_follow, {{"--changes", options.only_changes}},
               "compares one answer with the next, but there is only one");
  RefuseUnless(options.only_changes, {{"--hold", options.hold.has_value()}}, "goes only with --changes");
  RefuseUnless(feed.is_live() || !feed.contents().tables, {{"--hold", options.hold.value_or(0) > 0}},
               "is a time, which the rows of a file do not have");
}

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
  RefuseUnless(contents.sound || options.saves_sound, {{"--rate", flags.rate.has_value()}},
               "is for sound, but no INPUT is sound");
  RefuseUnless(contents.sound || contents.tables,
               {{"--window", flags.window.has_value()}, {"--hop", flags.hop.has_value()}},
               "is for sound or the rows of a table, but no INPUT is either");
  RefuseUnless(contents.tables, {{"--columns", !flags.columns.empty()}},
               "chooses from a table, but no INPUT is a table");
  RefuseUnless(contents.raw, {{"--raw", options.raw.has_value()}},
               "is for bytes without a header, but no INPUT is that");
}

void RequireAnswerFlagsApply(const PipelineOptions& options, const Answers& answers) {
  const Recipe& flags = options.recipe;
  const bool boxes = !answers.boxes.empty();
  const bool ranked = std::any_of(answers.outputs.begin(), answers.outputs.end(),
                                  [&](const NamedTensor& output) { return !answers.Rank(output).empty(); });
  const bool one_probability = !answers.is_decoded() && (answers.items[0].start || options.only_changes) &&
                               answers.outputs.size() == 1 && answers.outputs[0].tensor.count() == answers.item_count();
  RefuseUnless(boxes, {{"--iou", flags.iou.has_value()}}, "is for boxes, but the outputs are not read as boxes");
  RefuseUnless(boxes || ranked || one_probability || (!answers.masks.empty() && answers.masks[0].is_thresholded),
               {{"--threshold", flags.threshold.has_value()}},
               "is for boxes, scores with --top or labels, a mask of one channel, or one probability per window of "
               "sound, but the answer is none of those");
  RefuseUnless(boxes || !answers.is_decoded(), {{"--top", flags.top.has_value()}},
               "limits scores or boxes, but the answer is text, a mask or depths");
  RefuseUnless(ranked, {{"--probabilities", flags.probabilities.has_value()}},
               "is for a classifier's scores, but the outputs are decoded");
  RefuseUnless(boxes || ranked || !answers.masks.empty(), {{"--classes", !flags.classes.empty()}},
               "chooses among scores, boxes or the parts of a mask, but the answer is text or depths");
}

}  // namespace edgeinfer
