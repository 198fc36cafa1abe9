# Compiler settings, and add_component(), which makes a wrong dependency between components fail to compile.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-ffunction-sections -fdata-sections -fno-math-errno "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.")
add_link_options(-Wl,--gc-sections)

# One build serves the sanitized tests and the fuzzers. It keeps assertions, so the graph is verified after every pass.
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
  # Kernels that randomize 32 bits of an address sometimes load a PIE where Clang 14's ASan keeps its heap.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
  # These three are slow to compile, and find little that AddressSanitizer does not.
  add_compile_options(-fno-sanitize=vptr,function,object-size)
endif()

# Sources are compiled, and linted, a dozen at a time: most of one file's time would go into its headers. So two files of
# a component cannot give a private name different meanings.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# Keeps each batch of a target within one folder, so that a new file makes only its own folder compile again.
function(batch_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    math(EXPR batch "(${count_${folder}} + 0) / ${CMAKE_UNITY_BUILD_BATCH_SIZE}")
    math(EXPR count_${folder} "${count_${folder}} + 1")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}_${batch}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

option(EDGEINFER_WERROR "Treat warnings as errors" OFF)
add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                          $<$<BOOL:${EDGEINFER_WERROR}>:-Werror>)

# add_component(NAME FOLDER [SMALL] [PUBLIC ...] [PRIVATE ...] [WITHOUT ...]) builds FOLDER's sources as a static
# library, except those whose path within it starts with one of WITHOUT.
# Its include path is a folder that holds only a link to FOLDER, so "graph/dim.h" is found only by targets that
# link the graph component. SMALL optimizes for size, for code that runs once per model.
function(add_component name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "SMALL" "" "PUBLIC;PRIVATE;WITHOUT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$|/kernels/(micro/loops|arm|arm/v82|x86|x86/vnni)/[a-z0-9_]+\\.cc$")
  foreach(start IN LISTS arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/${folder}/${start}")
  endforeach()
  add_library(${name} STATIC ${sources})
  batch_by_folder(${name})

  cmake_path(GET folder FILENAME prefix)
  set(include_root "${PROJECT_BINARY_DIR}/components/${name}")
  file(MAKE_DIRECTORY "${include_root}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${include_root}/${prefix}" SYMBOLIC)
  target_include_directories(${name} PUBLIC "${include_root}")
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} warnings)
  # What guides libFuzzer. Tracing comparisons helps it through parsers, and would slow the kernels severalfold.
  set(coverage inline-8bit-counters,pc-table$<$<IN_LIST:${name},onnx$<SEMICOLON>media>:,trace-cmp>)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Sanitize>:-fsanitize-coverage=${coverage}>)
  if(arg_SMALL)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
endfunction()

# add_loops(NAME FOLDERS FLAGS...) builds these folders of kernels/ for one instruction set, into the namespace NAME.
function(add_loops name folders)
  list(TRANSFORM folders REPLACE "(.+)" "kernels/\\1/*.cc")
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  add_library(loops_${name} OBJECT ${sources})
  target_include_directories(loops_${name} PRIVATE "${PROJECT_BINARY_DIR}/components/kernels")
  set_target_properties(loops_${name} PROPERTIES UNITY_BUILD OFF) # Inlining must not depend on a file's neighbours.
  target_compile_definitions(loops_${name} PRIVATE EI_INSTRUCTION_SET=${name})
  target_compile_options(loops_${name} PRIVATE -O3 -fno-trapping-math -ffp-contract=fast ${ARGN})
  # GCC's first scheduling pass hoists loads until a register tile no longer fits.
  list(FILTER sources INCLUDE REGEX "_tiles\\.cc$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>")
  # Its second pass would reorder instructions whose every cycle is planned.
  set_property(SOURCE kernels/arm/in_order_tiles.cc APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns2)
  target_link_libraries(loops_${name} PRIVATE warnings)
  target_compile_options(loops_${name} PRIVATE "$<$<CONFIG:Sanitize>:-O1;-w;-DEI_SANITIZED>")
  target_sources(kernels PRIVATE $<TARGET_OBJECTS:loops_${name}>)
endfunction()
