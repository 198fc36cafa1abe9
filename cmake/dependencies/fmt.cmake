fetch(fmt)

add_library(fmt "${fmt_SOURCE}/src/format.cc")
target_include_directories(fmt PRIVATE "${fmt_SOURCE}/include")
target_compile_options(fmt PRIVATE -O2)

provide_archives(fmt)
provide_headers(DIRECTORY "${fmt_SOURCE}/include/")
provide_licences(fmt)
