# PCRE2 for UTF-8, without its compiler to machine code. The text operators use it for patterns and for changing case.
fetch(pcre2)

set(work "${CMAKE_BINARY_DIR}/pcre2")
configure_file("${pcre2_SOURCE}/src/config.h.generic" "${work}/config.h" COPYONLY)
configure_file("${pcre2_SOURCE}/src/pcre2.h.generic" "${work}/pcre2.h" COPYONLY)
configure_file("${pcre2_SOURCE}/src/pcre2_chartables.c.dist" "${work}/pcre2_chartables.c" COPYONLY)
set(files auto_possess compile context dfa_match error extuni find_bracket match match_data newline ord2utf pattern_info
          script_run string_utils study substitute substring tables ucd valid_utf xclass)
list(TRANSFORM files REPLACE "(.+)" "${pcre2_SOURCE}/src/pcre2_\\1.c")
add_library(pcre2 ${files} "${work}/pcre2_chartables.c")
target_include_directories(pcre2 PRIVATE "${work}" "${pcre2_SOURCE}/src")
target_compile_definitions(pcre2 PRIVATE HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 PCRE2_STATIC SUPPORT_UNICODE)
target_compile_options(pcre2 PRIVATE -Os)

provide_archives(pcre2)
provide_headers(FILES "${work}/pcre2.h")
install(FILES "${pcre2_SOURCE}/LICENCE" DESTINATION "${PREFIX}/licences/pcre2")
