# Builds each dependency that DEPENDENCIES lists, static and position-independent, into the folder <name>_PREFIX.
# The file <name>.cmake says how. cmake/Dependencies.cmake runs this for those that its cache lacks.
cmake_minimum_required(VERSION 3.25)
project(edgeinfer_dependencies C CXX ASM)

include(fetch.cmake)
include(pins.cmake)

set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # Plain variables override the dependencies' options.
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(BUILD_SHARED_LIBS OFF)

add_custom_target(archives ALL)
function(provide_archives)
  add_dependencies(archives ${ARGN})
  foreach(library IN LISTS ARGN)
    install(FILES $<TARGET_FILE:${library}> DESTINATION "${PREFIX}/lib")
  endforeach()
endfunction()

# provide_headers(FILES|DIRECTORY PATH...)
function(provide_headers)
  install(${ARGN} DESTINATION "${PREFIX}/include")
endfunction()

function(provide_licences)
  foreach(pinned IN LISTS ARGN)
    set(source "${${pinned}_SOURCE}")
    file(GLOB licences "${source}/LICENSE" "${source}/LICENSE.*" "${source}/COPYING" "${source}/PATENTS" "${source}/README.ijg")
    install(FILES ${licences} DESTINATION "${PREFIX}/licences/${pinned}")
  endforeach()
endfunction()

foreach(name IN LISTS DEPENDENCIES)
  block()
    set(PREFIX "${${name}_PREFIX}")
    set_directory_properties(PROPERTIES COMPILE_OPTIONS
                             "-ffunction-sections;-fdata-sections;-w;-ffile-prefix-map=${EDGEINFER_CACHE}=.")
    include(${name}.cmake)
  endblock()
endforeach()
