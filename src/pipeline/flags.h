// The flags of `edgeinfer run` that say how files become inputs, and outputs become answers.
#pragma once

#include "base/flags.h"
#include "pipeline/options.h"
#include "runtime/session_flags.h"

namespace edgeinfer {

Flags<PipelineOptions> InputFlags();
Flags<PipelineOptions> PictureFlags();
Flags<PipelineOptions> SoundFlags();
Flags<PipelineOptions> AnswerFlags();
Flags<PipelineOptions> StreamFlags();

// Reads words as the command line does: "--top=3", "--top" "3", "--bgr", and inputs such as "sr=16000". A fault is a
// UsageError.
void ParseFlags(std::span<const std::string_view> words, SessionArguments& session, PipelineOptions& pipeline);

}  // namespace edgeinfer
