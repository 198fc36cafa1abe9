# libpng's own CMake file runs programs that it has built, which a cross build cannot.
fetch(libpng zlib)

configure_file("${libpng_SOURCE}/scripts/pnglibconf.h.prebuilt" pnglibconf.h COPYONLY)
file(GLOB files "${libpng_SOURCE}/png*.c")
list(FILTER files EXCLUDE REGEX "/pngtest\\.c$")
add_library(png ${files})
target_include_directories(png PRIVATE "${CMAKE_BINARY_DIR}" "${zlib_SOURCE}")
target_compile_definitions(png PRIVATE PNG_ARM_NEON_OPT=0)
target_compile_options(png PRIVATE -O2)

provide_archives(png)
provide_headers(FILES "${libpng_SOURCE}/png.h" "${libpng_SOURCE}/pngconf.h" "${CMAKE_BINARY_DIR}/pnglibconf.h")
provide_licences(libpng)
