# zlib, and minizip from its contrib folder. zlib's own CMake file would edit its source folder.
fetch(zlib)

file(GLOB files "${zlib_SOURCE}/*.c")
list(FILTER files EXCLUDE REGEX "/gz[a-z]*\\.c$")
add_library(z ${files})

set(minizip "${zlib_SOURCE}/contrib/minizip")
add_library(minizip "${minizip}/ioapi.c" "${minizip}/unzip.c" "${minizip}/zip.c")
target_include_directories(minizip PRIVATE "${zlib_SOURCE}")
target_compile_definitions(minizip PRIVATE NOCRYPT NOUNCRYPT)
target_compile_options(minizip PRIVATE -Os)

provide_archives(z minizip)
provide_headers(FILES "${zlib_SOURCE}/zlib.h" "${zlib_SOURCE}/zconf.h")
install(FILES "${minizip}/ioapi.h" "${minizip}/unzip.h" "${minizip}/zip.h" DESTINATION "${PREFIX}/include/minizip")
provide_licences(zlib)
