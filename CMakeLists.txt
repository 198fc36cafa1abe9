cmake_minimum_required(VERSION 3.25)
project(edgeinfer VERSION 0.1.0 LANGUAGES C CXX)

include(CMakeDependentOption)
option(EDGEINFER_MINIMAL "Build only inference and optimizing, without media and the pipeline" OFF)
cmake_dependent_option(EDGEINFER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL} "NOT EDGEINFER_MINIMAL" OFF)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)

add_component(base src/base PUBLIC deps::fmt PRIVATE deps::json)
add_component(graph src/graph SMALL PUBLIC base)
add_component(onnx src/onnx SMALL PUBLIC graph PRIVATE deps::onnx)
add_component(ops src/ops PUBLIC graph)
add_component(transforms transforms SMALL PUBLIC ops)
target_include_directories(transforms PUBLIC include)
add_component(kernels kernels PUBLIC base PRIVATE deps::xnnpack)
add_component(lowering src/lowering SMALL PUBLIC ops kernels PRIVATE transforms)
add_component(runtime src/runtime PUBLIC onnx transforms lowering)
add_component(optimize src/optimize SMALL PUBLIC runtime)
if(EDGEINFER_MINIMAL)
  # src/cli/edition.h says what takes the place of the files that need the pipeline.
  add_component(cli src/cli SMALL PUBLIC optimize PRIVATE deps::cli11
                WITHOUT edition.cc flags/pipeline_flags.cc commands/run.cc commands/recipe_trial.cc output/activity.cc
                        output/result_ system/input_files.cc)
else()
  add_component(media src/media PUBLIC base
                PRIVATE deps::jpeg deps::miniaudio deps::png deps::speexdsp deps::stb deps::utf8 deps::webp deps::yuv deps::zlib)
  add_component(pipeline src/pipeline PUBLIC runtime media)
  add_component(cli src/cli SMALL PUBLIC optimize pipeline PRIVATE deps::cli11 WITHOUT minimal/)
endif()
target_compile_definitions(cli PRIVATE EDGEINFER_VERSION="${PROJECT_VERSION}")
add_component(capi src/capi SMALL PUBLIC optimize)
target_compile_definitions(capi PRIVATE EDGEINFER_VERSION="${PROJECT_VERSION}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_loops(sse2 "micro/loops;x86")
  add_loops(avx2 "micro/loops;x86" -mavx2 -mfma)
  add_loops(avx512 "micro/loops;x86" -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # ARMv7's NEON flushes denormals, so GCC uses it for floats only under this flag. Its other effects are turned off.
  add_loops(neon "micro/loops;arm" -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros)
  add_loops(neon_v82 arm/v82 -march=armv8.2-a+dotprod -mfpu=neon-fp-armv8)
else()
  add_loops(neon "micro/loops;arm")
  add_loops(neon_v82 arm/v82 -march=armv8.2-a+dotprod+fp16)
endif()

add_executable(edgeinfer src/cli/main.cc)
target_link_libraries(edgeinfer PRIVATE cli warnings)

include(cmake/Libraries.cmake)
include(cmake/Install.cmake)
if(EDGEINFER_BUILD_TESTS)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
