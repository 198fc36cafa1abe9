#pragma once

#include <string_view>
#include <variant>

#include "media/sound/sound.h"
#include "media/video/raw_frame.h"

namespace edgeinfer {

// What bytes without a header hold.
using RawFormat = std::variant<SoundFormat, FrameFormat>;

// "yuv420:640x480", or "s16le:48000:2" with a rate and, unless it is mono, channels.
RawFormat ParseRawFormat(std::string_view text);

}  // namespace edgeinfer
