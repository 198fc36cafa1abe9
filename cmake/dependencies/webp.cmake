# libwebp's decoder, and its demuxer, which finds the EXIF chunk.
fetch(libwebp)

file(GLOB files RELATIVE "${libwebp_SOURCE}" "${libwebp_SOURCE}/src/dec/*.c" "${libwebp_SOURCE}/src/demux/*.c"
     "${libwebp_SOURCE}/src/dsp/*.c" "${libwebp_SOURCE}/src/utils/*.c")
list(FILTER files EXCLUDE REGEX "_mips|_msa|_sse41|[/_]enc|/cost|/ssim|/bit_writer|/quant_levels_utils")
list(TRANSFORM files PREPEND "${libwebp_SOURCE}/")
add_library(webp ${files})
target_include_directories(webp PRIVATE "${libwebp_SOURCE}")
target_compile_options(webp PRIVATE -O2)

provide_archives(webp)
provide_headers(DIRECTORY "${libwebp_SOURCE}/src/webp")
provide_licences(libwebp)
