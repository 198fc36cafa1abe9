# SpeexDSP's resampler alone.
fetch(speexdsp)

add_library(speexdsp "${speexdsp_SOURCE}/libspeexdsp/resample.c")
target_include_directories(speexdsp PRIVATE "${speexdsp_SOURCE}/include/speex")
target_compile_definitions(speexdsp PRIVATE OUTSIDE_SPEEX RANDOM_PREFIX=edgeinfer FLOATING_POINT EXPORT=)
target_compile_options(speexdsp PRIVATE -O2)

provide_archives(speexdsp)
provide_headers(FILES "${speexdsp_SOURCE}/include/speex/speex_resampler.h")
provide_licences(speexdsp)
