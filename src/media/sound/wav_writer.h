#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace edgeinfer {

// A 16-bit WAV file of mono samples from -1 to 1. Louder ones are clipped.
std::string EncodeWav(std::span<const float> samples, int64_t rate);

}  // namespace edgeinfer
