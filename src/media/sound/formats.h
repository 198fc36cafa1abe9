// What decoder.cc chooses from.
#pragma once

#include "media/sound/decoder.h"

namespace edgeinfer {

std::unique_ptr<SoundDecoder> OpenWav(ByteStream& stream);
std::unique_ptr<SoundDecoder> OpenFlac(ByteStream& stream);
std::unique_ptr<SoundDecoder> OpenMp3(ByteStream& stream);

// It waits for no more bytes than it needs to tell, as a pipe may hold a table whose rows come slowly.
bool ComesNext(ByteStream& stream, std::string_view signature);
bool StartsWithMp3Frames(ByteStream& stream);

// An ID3v2 tag holds a title and cover art, before the sound. The size is 0 if none comes next.
uint64_t Id3TagBytes(ByteStream& stream);
void SkipId3Tags(ByteStream& stream);

}  // namespace edgeinfer
