# The classes of ONNX's schema, and the runtime of Protocol Buffers that they need.
fetch(onnx protobuf)

set(protobuf_BUILD_TESTS OFF)
set(protobuf_BUILD_PROTOC_BINARIES OFF)
set(protobuf_INSTALL OFF)
set(protobuf_WITH_ZLIB OFF)
add_subdirectory("${protobuf_SOURCE}" protobuf EXCLUDE_FROM_ALL)
# A model is parsed once, and its weights are only copied, so size matters more than speed.
target_compile_options(libprotobuf-lite PRIVATE -Os)
# Some of its files leave the macros of port_def.inc defined, which the next file of a batch defines again.
set_target_properties(libprotobuf-lite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16 UNITY_BUILD_CODE_AFTER_INCLUDE
                      "#ifdef PROTOBUF_VERSION\n#include <google/protobuf/port_undef.inc>\n#endif")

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

provide_archives(onnx_proto libprotobuf-lite)
provide_headers(FILES "${CMAKE_BINARY_DIR}/onnx-ml.pb.h")
install(DIRECTORY "${protobuf_SOURCE}/src/google" DESTINATION "${PREFIX}/include" FILES_MATCHING REGEX "\\.(h|inc)$")
provide_licences(onnx protobuf)
