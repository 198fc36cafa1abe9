# Builds the pinned dependencies, static and position-independent, into CMAKE_INSTALL_PREFIX.
# cmake/Dependencies.cmake runs this once per compiler and caches the result outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(edgeinfer_dependencies C CXX ASM)

include(fetch.cmake)
include(pins.cmake)

set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # Plain variables below override the dependencies' options.
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(BUILD_SHARED_LIBS OFF)
add_compile_options(-ffunction-sections -fdata-sections -w)
add_compile_options("-ffile-prefix-map=${EDGEINFER_CACHE}=.")

block()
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
  # Linked, but never run: the one element-wise operator in use, the cast, has vector kernels on every target.
  set_source_files_properties("${xnnpack_SOURCE}/src/reference/unary-elementwise.cc" TARGET_DIRECTORY reference-ukernels
                              PROPERTIES COMPILE_OPTIONS -Os)
endblock()

set(protobuf_BUILD_TESTS OFF)
set(protobuf_BUILD_PROTOC_BINARIES OFF)
set(protobuf_INSTALL OFF)
set(protobuf_WITH_ZLIB OFF)
add_subdirectory("${protobuf_SOURCE}" protobuf EXCLUDE_FROM_ALL)

find_program(PROTOC protoc REQUIRED)
execute_process(COMMAND "${PROTOC}" --version OUTPUT_VARIABLE protoc_version OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT protoc_version MATCHES " 3\\.21\\.")
  message(FATAL_ERROR "${PROTOC} is ${protoc_version}; the pinned runtime needs protoc 3.21 first on the PATH.")
endif()
add_custom_command(
  OUTPUT onnx-ml.pb.cc onnx-ml.pb.h
  COMMAND "${PROTOC}" "-I${onnx_SOURCE}/onnx" "--cpp_out=lite:${CMAKE_BINARY_DIR}" onnx-ml.proto)
add_library(onnx_proto onnx-ml.pb.cc)
target_link_libraries(onnx_proto libprotobuf-lite)
target_compile_options(onnx_proto PRIVATE -Os)

add_library(fmt "${fmt_SOURCE}/src/format.cc")
target_include_directories(fmt PRIVATE "${fmt_SOURCE}/include")

add_library(CLI11 "${cli11_SOURCE}/src/Precompile.cpp")
target_include_directories(CLI11 PRIVATE "${cli11_SOURCE}/include")
target_compile_definitions(CLI11 PRIVATE CLI11_COMPILE)
target_compile_features(CLI11 PRIVATE cxx_std_20)
target_compile_options(CLI11 PRIVATE -Os)

# zlib's own CMake file edits its source folder, and libpng's runs host programs; both are plain lists of C files.
file(GLOB zlib_files "${zlib_SOURCE}/*.c")
list(FILTER zlib_files EXCLUDE REGEX "/gz[a-z]*\\.c$")
add_library(z ${zlib_files})
configure_file("${libpng_SOURCE}/scripts/pnglibconf.h.prebuilt" pnglibconf.h COPYONLY)
file(GLOB libpng_files "${libpng_SOURCE}/png*.c")
list(FILTER libpng_files EXCLUDE REGEX "/pngtest\\.c$")
add_library(png ${libpng_files})
target_include_directories(png PRIVATE "${CMAKE_BINARY_DIR}" "${zlib_SOURCE}")
target_compile_definitions(png PRIVATE PNG_ARM_NEON_OPT=0)

set(INSTALL_GTEST OFF)
add_subdirectory("${googletest_SOURCE}" googletest EXCLUDE_FROM_ALL)
target_compile_options(gtest PRIVATE -O0)
target_compile_options(gmock PRIVATE -O0)

set(libraries XNNPACK microkernels-prod cpuinfo pthreadpool libprotobuf-lite onnx_proto fmt CLI11 z png gtest gmock)
add_custom_target(libraries ALL)
add_dependencies(libraries ${libraries})
foreach(library IN LISTS libraries)
  install(FILES $<TARGET_FILE:${library}> DESTINATION lib)
endforeach()

# One include folder per library, so that a layer sees only the headers that it links.
install(FILES "${xnnpack_SOURCE}/include/xnnpack.h" DESTINATION include/xnnpack)
install(FILES "${cpuinfo_SOURCE}/include/cpuinfo.h" DESTINATION include/cpuinfo)
install(FILES "${pthreadpool_SOURCE}/include/pthreadpool.h" DESTINATION include/pthreadpool)
install(FILES "${CMAKE_BINARY_DIR}/onnx-ml.pb.h" DESTINATION include/onnx)
install(DIRECTORY "${protobuf_SOURCE}/src/google" DESTINATION include/onnx FILES_MATCHING REGEX "\\.(h|inc)$")
install(DIRECTORY "${fmt_SOURCE}/include/" DESTINATION include/fmt)
install(DIRECTORY "${cli11_SOURCE}/include/" DESTINATION include/cli11)
install(DIRECTORY "${json_SOURCE}/include/" DESTINATION include/json)
install(FILES "${zlib_SOURCE}/zlib.h" "${zlib_SOURCE}/zconf.h" DESTINATION include/zlib)
install(FILES "${libpng_SOURCE}/png.h" "${libpng_SOURCE}/pngconf.h" "${CMAKE_BINARY_DIR}/pnglibconf.h"
        DESTINATION include/png)
install(DIRECTORY "${googletest_SOURCE}/googletest/include/" "${googletest_SOURCE}/googlemock/include/"
        DESTINATION include/gtest)

foreach(name xnnpack cpuinfo pthreadpool fxdiv protobuf onnx fmt cli11 json zlib libpng)
  file(GLOB licences "${${name}_SOURCE}/LICENSE" "${${name}_SOURCE}/LICENSE.*")
  install(FILES ${licences} DESTINATION licences/${name})
endforeach()
