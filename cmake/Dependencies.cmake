# Imports the pinned dependencies as deps::<name>, building them first unless the cache has them for this compiler.

if(DEFINED ENV{EDGEINFER_CACHE})
  set(EDGEINFER_CACHE "$ENV{EDGEINFER_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(EDGEINFER_CACHE "$ENV{XDG_CACHE_HOME}/edgeinfer")
else()
  set(EDGEINFER_CACHE "$ENV{HOME}/.cache/edgeinfer")
endif()
if(DEFINED ENV{EDGEINFER_DOWNLOADS})
  set(EDGEINFER_DOWNLOADS "$ENV{EDGEINFER_DOWNLOADS}")
else()
  set(EDGEINFER_DOWNLOADS "${EDGEINFER_CACHE}/downloads")
endif()

function(build_dependencies_if_missing)
  set(project "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dependencies")
  set(fingerprint "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  foreach(input IN ITEMS "${project}/CMakeLists.txt" "${project}/pins.cmake" ${CMAKE_TOOLCHAIN_FILE})
    file(SHA256 "${input}" hash)
    string(APPEND fingerprint " ${hash}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${input}")
  endforeach()
  string(SHA256 key "${fingerprint}")
  string(SUBSTRING "${key}" 0 12 key)
  set(prefix "${EDGEINFER_CACHE}/built/${CMAKE_SYSTEM_PROCESSOR}-${key}")
  set(EDGEINFER_DEPENDENCIES "${prefix}" PARENT_SCOPE)

  # The work folder's name has no key, so that ccache recognizes the objects when one pin changes.
  set(work "${EDGEINFER_CACHE}/built/${CMAKE_SYSTEM_PROCESSOR}-work")
  if(NOT EXISTS "${prefix}/complete")
    file(LOCK "${work}.lock" GUARD FUNCTION)
  endif()
  if(EXISTS "${prefix}/complete")
    return()
  endif()
  message(STATUS "Building the dependencies into ${prefix}; this takes a few minutes, once")
  file(REMOVE_RECURSE "${work}")
  if(CCACHE)
    set(launcher "${CCACHE}")
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -S "${project}" -B "${work}" -G "${CMAKE_GENERATOR}" -Wno-deprecated --no-warn-unused-cli --log-level=WARNING
            -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=${prefix}" -DCMAKE_INSTALL_MESSAGE=NEVER
            "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
            "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
            "-DCMAKE_C_COMPILER_LAUNCHER=${launcher}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${launcher}"
            "-DEDGEINFER_CACHE=${EDGEINFER_CACHE}" "-DEDGEINFER_DOWNLOADS=${EDGEINFER_DOWNLOADS}"
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${work}" --target install
                  OUTPUT_VARIABLE log ERROR_VARIABLE log RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${log}")
  endif()
  file(REMOVE_RECURSE "${work}")
  file(TOUCH "${prefix}/complete")
endfunction()

function(import_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES;NEEDS")
  list(TRANSFORM arg_ARCHIVES REPLACE "(.+)" "${EDGEINFER_DEPENDENCIES}/lib/lib\\1.a")
  add_library(deps::${name} INTERFACE IMPORTED)
  target_include_directories(deps::${name} INTERFACE "${EDGEINFER_DEPENDENCIES}/include/${name}")
  target_link_libraries(deps::${name} INTERFACE ${arg_ARCHIVES} ${arg_NEEDS})
endfunction()

build_dependencies_if_missing()
find_package(Threads REQUIRED)
import_dependency(cpuinfo ARCHIVES cpuinfo NEEDS Threads::Threads)
import_dependency(pthreadpool ARCHIVES pthreadpool NEEDS Threads::Threads)
import_dependency(xnnpack ARCHIVES XNNPACK microkernels-prod NEEDS deps::cpuinfo deps::pthreadpool)
import_dependency(onnx ARCHIVES onnx_proto protobuf-lite NEEDS Threads::Threads)
import_dependency(fmt ARCHIVES fmt)
import_dependency(cli11 ARCHIVES CLI11)
target_compile_definitions(deps::cli11 INTERFACE CLI11_COMPILE)
import_dependency(json)
import_dependency(zlib ARCHIVES z)
import_dependency(png ARCHIVES png NEEDS deps::zlib)
import_dependency(gtest ARCHIVES gmock gtest NEEDS Threads::Threads)
