# Each folder with C++ tests becomes a program, build/<target>/tests/<folder>_tests. Most are named after the component
# that they test, and link it. The target edgeinfer_tests builds them all.

# The tests only call the code under test, so optimizing or checking them would just slow the build.
add_compile_options(-O0 $<$<CONFIG:Sanitize>:-fno-sanitize=undefined>)

add_library(gtest STATIC "${gtest_PREFIX}/src/gtest-all.cc" "${gtest_PREFIX}/src/gmock-all.cc")
target_include_directories(gtest PRIVATE "${gtest_PREFIX}")
target_link_libraries(gtest PUBLIC deps::gtest)
set_target_properties(gtest PROPERTIES UNITY_BUILD OFF) # A batch would lie in the build folder, and be linted.

file(GLOB sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support OBJECT ${sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC runtime gtest warnings)
# It draws every random weight.
set_source_files_properties(support/graph_text.cc PROPERTIES COMPILE_OPTIONS -O1)
# For support/allocations.cc.
target_link_options(test_support INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
# For support/file_faults.cc.
target_link_options(test_support INTERFACE LINKER:--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=rename)

add_custom_target(edgeinfer_tests)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cc)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support $<TARGET_NAME_IF_EXISTS:${folder}>)
  add_dependencies(edgeinfer_tests ${folder}_tests)
endforeach()
target_link_libraries(train_tests PRIVATE media)
target_link_libraries(fuzz_tests PRIVATE optimize pipeline)

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cc)
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
  add_executable(edgeinfer_fuzz ${sources} support/graph_text.cc)
  set_target_properties(edgeinfer_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(edgeinfer_fuzz PRIVATE .)
  target_link_libraries(edgeinfer_fuzz PRIVATE optimize pipeline warnings)
  target_link_options(edgeinfer_fuzz PRIVATE -fsanitize=fuzzer)
endif()
