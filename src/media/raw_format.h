#pragma once

#include <string_view>
#include <variant>

#include "media/picture/video_frame.h"
#include "media/sound/sound.h"

namespace edgeinfer {

// What bytes without a header hold.
using RawFormat = std::variant<SoundFormat, FrameFormat>;

// "yuv420:640x480", or "s16le:48000:2" with a rate and, unless it is mono, channels.
RawFormat ParseRawFormat(std::string_view text);

}  // namespace edgeinfer
