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
file(WRITE "${CMAKE_BINARY_DIR}/miniaudio_decoders.h" "${header}")
file(WRITE "${CMAKE_BINARY_DIR}/miniaudio_decoders.c" "${source}")

add_library(miniaudio "${CMAKE_BINARY_DIR}/miniaudio_decoders.c")
target_include_directories(miniaudio PRIVATE "${miniaudio_SOURCE}")
target_compile_options(miniaudio PRIVATE -Os)

provide_archives(miniaudio)
provide_headers(FILES "${miniaudio_SOURCE}/miniaudio.h" "${CMAKE_BINARY_DIR}/miniaudio_decoders.h")
provide_licences(miniaudio)
