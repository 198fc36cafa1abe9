add_library(gtest STATIC "${gtest_PREFIX}/src/gtest-all.cc" "${gtest_PREFIX}/src/gmock-all.cc")
target_include_directories(gtest PRIVATE "${gtest_PREFIX}")
target_link_libraries(gtest PUBLIC deps::gtest)
target_compile_options(gtest PRIVATE -O0 $<$<CONFIG:Sanitize>:-fno-sanitize=undefined>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.c)
list(FILTER sources EXCLUDE REGEX "/tests/abi/[a-z_]+\\.cc?$") # Programs of their own.
list(FILTER sources EXCLUDE REGEX "/fuzz/main\\.cc$")
add_executable(edgeinfer_tests ${sources})
set_target_properties(edgeinfer_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_include_directories(edgeinfer_tests PRIVATE .)
target_link_libraries(edgeinfer_tests PRIVATE cli capi warnings gtest)
# The tests only call the code under test, so optimizing them would just slow the build.
target_compile_options(edgeinfer_tests PRIVATE -O0)
# Except this one, which draws every random weight.
set_source_files_properties(support/graph_text.cc PROPERTIES COMPILE_OPTIONS -O1)
# For support/allocations.cc.
target_link_options(edgeinfer_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
# For support/file_faults.cc.
target_link_options(edgeinfer_tests PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=rename)

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  # Checking the tests' own code would double the time to compile them.
  target_compile_options(edgeinfer_tests PRIVATE -fno-sanitize=undefined)

  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
  list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cc$")
  add_executable(edgeinfer_fuzz ${fuzz_sources} support/graph_text.cc)
  set_target_properties(edgeinfer_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(edgeinfer_fuzz PRIVATE .)
  target_link_libraries(edgeinfer_fuzz PRIVATE optimize pipeline warnings)
  target_link_options(edgeinfer_fuzz PRIVATE -fsanitize=fuzzer)
endif()
