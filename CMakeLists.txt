cmake_minimum_required(VERSION 3.25)
project(edgeinfer VERSION 0.1.0 LANGUAGES C CXX)

option(EDGEINFER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_layer(base src/base PUBLIC deps::fmt)
add_layer(graph src/graph SMALL PUBLIC base)
add_layer(onnx src/onnx SMALL PUBLIC graph PRIVATE deps::onnx)
add_layer(ops src/ops PUBLIC graph)
add_layer(transforms transforms SMALL PUBLIC ops)
target_include_directories(transforms PUBLIC include)
add_layer(kernels kernels PUBLIC base PRIVATE deps::xnnpack)
add_layer(lowering src/lowering SMALL PUBLIC ops kernels PRIVATE transforms)
add_layer(runtime src/runtime PUBLIC onnx transforms lowering)
add_layer(media src/media PUBLIC base PRIVATE deps::jpeg deps::json deps::png deps::zlib)
add_layer(cli src/cli SMALL PUBLIC runtime media PRIVATE deps::cli11 deps::json)
target_compile_definitions(cli PRIVATE EDGEINFER_VERSION="${PROJECT_VERSION}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_loops(sse2 x86)
  add_loops(avx2 x86 -mavx2 -mfma)
  add_loops(avx512 x86 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # ARMv7's NEON flushes denormals, so GCC uses it for floats only under this flag. Its other effects are turned off.
  add_loops(neon arm -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros)
else()
  add_loops(neon arm)
endif()

add_executable(edgeinfer src/cli/main.cc)
target_link_libraries(edgeinfer PRIVATE cli warnings)

include(cmake/Install.cmake)
if(EDGEINFER_BUILD_TESTS)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
