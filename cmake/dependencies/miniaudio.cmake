# The decoders of WAV, FLAC and MP3 inside miniaudio, cut out of its one file. Its common interface, ma_decoder, seeks
# and reads ahead, which a live pipe does not allow, and the rest of it takes a minute to compile.
fetch(miniaudio)

file(READ "${miniaudio_SOURCE}/miniaudio.h" everything)
function(append_section text section)
  string(FIND "${everything}" "/* ${section} begin */" begin)
  string(FIND "${everything}" "/* ${section} end */" end)
  math(EXPR length "${end} - ${begin}")
  string(SUBSTRING "${everything}" ${begin} ${length} found)
  set(${text} "${${text}}${found}" PARENT_SCOPE)
endfunction()

set(header "#pragma once\n#define MA_NO_DEVICE_IO\n#define MA_NO_THREADING\n#include \"miniaudio.h\"\n")
set(source "#include \"miniaudio_decoders.h\"\n#undef MA_INLINE\n#define MA_INLINE inline\n")
foreach(format wav flac mp3)
  string(TOUPPER ${format} name)
  string(APPEND header "#define MA_DR_${name}_NO_STDIO\n")
  append_section(header dr_${format}_h)
  append_section(source dr_${format}_c)
endforeach()
# The length of the MP3 frame that has this header, or 0. With it, a stream can be decoded without reading ahead.
set(signature "int ma_dr_mp3_frame_bytes(const ma_uint8* header)")
string(APPEND header "\n#ifdef __cplusplus\nextern \"C\"\n#endif\n${signature};\n")
string(APPEND source "${signature} {
  int bytes = ma_dr_mp3_hdr_valid(header) ? ma_dr_mp3_hdr_frame_bytes(header, 0) : 0;
  return bytes > 0 ? bytes + ma_dr_mp3_hdr_padding(header) : 0;
}\n")
file(WRITE "${CMAKE_BINARY_DIR}/miniaudio_decoders.h" "${header}")
file(WRITE "${CMAKE_BINARY_DIR}/miniaudio_decoders.c" "${source}")

add_library(miniaudio "${CMAKE_BINARY_DIR}/miniaudio_decoders.c")
target_include_directories(miniaudio PRIVATE "${miniaudio_SOURCE}")
# LIBSNDFILE_COMPAT makes silence in 8 bits exactly 0.
target_compile_definitions(miniaudio PRIVATE MA_DR_WAV_LIBSNDFILE_COMPAT MA_DR_WAV_MAX_SAMPLE_RATE=768000
                                             MA_DR_FLAC_NO_OGG MA_DR_MP3_ONLY_MP3 MA_DR_MP3_FLOAT_OUTPUT)
target_compile_options(miniaudio PRIVATE -Os)

provide_archives(miniaudio)
provide_headers(FILES "${miniaudio_SOURCE}/miniaudio.h" "${CMAKE_BINARY_DIR}/miniaudio_decoders.h")
provide_licences(miniaudio)
