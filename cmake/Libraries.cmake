# libedgeinfer, shared and static, and the Python package around it. Each shows only the C API's symbols, so that it can
# share a process with another protobuf or XNNPACK.

# The API has a header for the core, and one for each of these components that the build has.
set(api_headers "${PROJECT_SOURCE_DIR}/include/edgeinfer/edgeinfer.h")
set(api_components optimize)
foreach(name IN ITEMS generate pipeline quantize train)
  if(TARGET ${name})
    list(APPEND api_headers "${PROJECT_SOURCE_DIR}/include/edgeinfer/${name}.h")
    list(APPEND api_components ${name})
  endif()
endforeach()

add_library(edgeinfer_shared SHARED $<TARGET_OBJECTS:capi>)
set(version_script "${PROJECT_SOURCE_DIR}/src/capi/exports.map")
set_target_properties(edgeinfer_shared PROPERTIES OUTPUT_NAME edgeinfer SOVERSION 1 LINKER_LANGUAGE CXX
                                                  LINK_DEPENDS "${version_script}")
target_link_libraries(edgeinfer_shared PRIVATE ${api_components})
# With its own libstdc++ it needs only glibc. It is never unloaded, as XNNPACK and cpuinfo keep process-wide tables.
# The Pi 5's kernel has 16 KB pages.
target_link_options(edgeinfer_shared PRIVATE -static-libstdc++ "LINKER:--version-script=${version_script}"
                                             LINKER:-z,nodelete,-z,noexecstack,-z,max-page-size=65536)

# An archive cannot hide symbols, so everything is first linked into one object, whose other symbols then become local.
# Its COMDAT groups are dissolved, or the final link would drop ours for another library's of the same name.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api_headers})
foreach(header IN LISTS api_headers)
  file(READ "${header}" text)
  string(APPEND declarations "${text}")
endforeach()
string(REGEX MATCHALL "\nEI_API [^(]+" functions "${declarations}")
list(TRANSFORM functions REPLACE ".* (ei_[a-z_]+)$" "LINKER:--require-defined=\\1")
add_executable(edgeinfer_prelinked $<TARGET_OBJECTS:capi>)
set_target_properties(edgeinfer_prelinked PROPERTIES SUFFIX .o LINKER_LANGUAGE CXX)
target_link_libraries(edgeinfer_prelinked PRIVATE ${api_components})
target_link_options(edgeinfer_prelinked PRIVATE -r -nostdlib LINKER:--force-group-allocation,-z,noexecstack ${functions})
set(static_library "${PROJECT_BINARY_DIR}/libedgeinfer.a")
add_custom_command(
  OUTPUT "${static_library}"
  COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DAR=${CMAKE_AR}"
          -DPRELINKED=$<TARGET_FILE:edgeinfer_prelinked> "-DARCHIVE=${static_library}"
          -P "${CMAKE_CURRENT_LIST_DIR}/archive_api.cmake"
  DEPENDS edgeinfer_prelinked cmake/archive_api.cmake
  VERBATIM)
add_custom_target(edgeinfer_static ALL DEPENDS "${static_library}")

# build/<target>/python holds the package as a wheel does, in links, so that it can be imported from there.
set(package "${PROJECT_BINARY_DIR}/python/edgeinfer")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS python/edgeinfer/*.py python/edgeinfer/py.typed python/edgeinfer/training)
foreach(file IN LISTS modules ITEMS "${PROJECT_SOURCE_DIR}/python/edgeinfer/capi" "${PROJECT_BINARY_DIR}/libedgeinfer.so")
  cmake_path(GET file FILENAME name)
  # Tests configure while others import, so a link that is there must stay.
  if(NOT IS_SYMLINK "${package}/${name}")
    file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
  endif()
endforeach()

add_custom_target(libraries)
add_dependencies(libraries edgeinfer_shared edgeinfer_static)
