fetch(xnnpack cpuinfo pthreadpool fxdiv)

set(XNNPACK_LIBRARY_TYPE static)
set(CPUINFO_SOURCE_DIR "${cpuinfo_SOURCE}")
set(CPUINFO_LOG_LEVEL none)
set(PTHREADPOOL_SOURCE_DIR "${pthreadpool_SOURCE}")
set(FXDIV_SOURCE_DIR "${fxdiv_SOURCE}")
foreach(part TESTS BENCHMARKS ALL_MICROKERNELS)
  set(XNNPACK_BUILD_${part} OFF)
endforeach()
foreach(feature KLEIDIAI SPARSE ARM_I8MM ARM_BF16 ARM_SME ARM_SME2 AVXVNNIINT8 AVX256SKX AVX256VNNI
                AVX256VNNIGFNI AVX512VBMI AVX512VNNIGFNI AVX512AMX AVX512FP16)
  set(XNNPACK_ENABLE_${feature} OFF)
endforeach()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # Without these GCC spills the FMA3 GEMM's accumulators, and networks take over twice as long.
  add_compile_options(-fschedule-insns -fsched-pressure)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm|aarch64")
  # The pinned NEON kernels mix pointer types, which GCC 14 makes an error.
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wno-error=incompatible-pointer-types>)
endif()
add_subdirectory("${xnnpack_SOURCE}" xnnpack EXCLUDE_FROM_ALL)

# kernels/xnnpack reaches under a third of XNNPACK, and the linker would discard the rest, so that is not compiled.
# A call into what is left out here fails to link.
string(JOIN "|" unused
       "src/(qd8|qp8|f32-qc[48]w)-" "src/(qu8|f16)-(i?gemm|dwconv|f32acc)" "src/qs8-dwconv/" "src/subgraph/"
       "x16-packw" "packw-x64c4" "pool" "bilinear" "spmm" "chw" "-zip/" "-r(d?sum|max|minmax|addstore)" "binary"
       "-v(add|mul)c?/" "vcmul" "copysign" "softmax" "attention" "reduce" "rope")
foreach(part microkernels-prod operators reference-ukernels subgraph XNNPACK)
  get_target_property(sources ${part} SOURCES)
  list(FILTER sources INCLUDE REGEX "^src/")
  list(FILTER sources EXCLUDE REGEX "${unused}")
  set_property(TARGET ${part} PROPERTY SOURCES ${sources})
endforeach()
# An SSE minimum or maximum of NaN is its second operand. These kernels put the bound there, and so clamp NaN to a
# number; swapped, they pass it on as the AVX and NEON kernels do.
file(WRITE "${CMAKE_BINARY_DIR}/keep_nan.h" "#include <immintrin.h>
#define _mm_min_ps(sum, bound) _mm_min_ps(bound, sum)
#define _mm_max_ps(sum, bound) _mm_max_ps(bound, sum)\n")
get_target_property(clamping microkernels-prod SOURCES)
list(FILTER clamping INCLUDE REGEX "^src/f32-(i?gemm|dwconv|vmulcaddc)/.*-minmax-sse")
list(TRANSFORM clamping PREPEND "${xnnpack_SOURCE}/")
set_property(SOURCE ${clamping} TARGET_DIRECTORY microkernels-prod
             APPEND PROPERTY COMPILE_OPTIONS -include "${CMAKE_BINARY_DIR}/keep_nan.h")
# Linked, but never run: the one element-wise operator in use, the cast, has vector kernels on every target.
set_source_files_properties("${xnnpack_SOURCE}/src/reference/unary-elementwise.cc" TARGET_DIRECTORY reference-ukernels
                            PROPERTIES COMPILE_OPTIONS -Os)

# Most of a small kernel's compile time goes into the header of intrinsics, so those with equal flags share one file.
# One that declares a name of its own, or includes an instruction set's version of xnnpack/simd, stays alone.
get_target_property(sources microkernels-prod SOURCES)
set(batches "")
foreach(source IN LISTS sources)
  set(path "${xnnpack_SOURCE}/${source}")
  file(STRINGS "${path}" private_names REGEX "^ *(static|#define|typedef|extern)|xnnpack/simd/")
  if(source MATCHES "\\.c$" AND NOT private_names)
    get_property(flags SOURCE "${path}" TARGET_DIRECTORY microkernels-prod PROPERTY COMPILE_FLAGS)
    get_property(options SOURCE "${path}" TARGET_DIRECTORY microkernels-prod PROPERTY COMPILE_OPTIONS)
    string(MD5 name "${flags} ${options}")
    set(batch "${CMAKE_BINARY_DIR}/batch_${name}.c")
    file(APPEND "${batch}" "#include \"${path}\"\n")
    set_source_files_properties("${batch}" TARGET_DIRECTORY microkernels-prod
                                PROPERTIES COMPILE_FLAGS "${flags}" COMPILE_OPTIONS "${options}")
    set(source "${batch}")
  endif()
  list(APPEND batches "${source}")
endforeach()
list(REMOVE_DUPLICATES batches)
set_property(TARGET microkernels-prod PROPERTY SOURCES ${batches})

provide_archives(XNNPACK microkernels-prod cpuinfo)
provide_headers(FILES "${xnnpack_SOURCE}/include/xnnpack.h" "${cpuinfo_SOURCE}/include/cpuinfo.h"
                      "${pthreadpool_SOURCE}/include/pthreadpool.h")
provide_licences(xnnpack cpuinfo pthreadpool fxdiv)
