# The part of libyuv that converts a camera's frames to RGB. A call into the rest fails to link.
fetch(libyuv)

set(files convert_argb convert_from_argb cpu_id planar_functions row_any row_common row_gcc row_neon row_neon64
          scale_any scale_common scale_gcc scale_neon scale_neon64)
list(TRANSFORM files REPLACE "(.+)" "${libyuv_SOURCE}/source/\\1.cc")
add_library(yuv ${files})
target_include_directories(yuv PRIVATE "${libyuv_SOURCE}/include")
# Without LIBYUV_UNLIMITED_DATA, the weight of U in blue is capped at 2, where BT.709 has 2.11.
target_compile_definitions(yuv PRIVATE LIBYUV_UNLIMITED_DATA LIBYUV_DISABLE_SVE LIBYUV_DISABLE_SME)
target_compile_options(yuv PRIVATE -Os) # The inner loops are assembly.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # libyuv checks for these instructions at run time.
  list(FILTER files INCLUDE REGEX "neon64\\.cc$")
  set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod+i8mm)
endif()

provide_archives(yuv)
provide_headers(DIRECTORY "${libyuv_SOURCE}/include/")
provide_licences(libyuv)
