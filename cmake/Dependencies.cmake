# Imports the pinned dependencies as deps::<name>, and builds those that the cache lacks. Each has a folder of its own
# there, named after all that it depends on, so a change to one leaves the others and their include paths alone.

if(DEFINED ENV{EDGEINFER_CACHE})
  set(EDGEINFER_CACHE "$ENV{EDGEINFER_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(EDGEINFER_CACHE "$ENV{XDG_CACHE_HOME}/edgeinfer")
else()
  set(EDGEINFER_CACHE "$ENV{HOME}/.cache/edgeinfer")
endif()
# A build with another compiler of the same ABI can use what the build folder EDGEINFER_DEPENDENCIES_OF has built.
if(EDGEINFER_DEPENDENCIES_OF)
  load_cache("${EDGEINFER_DEPENDENCIES_OF}" READ_WITH_PREFIX "" EDGEINFER_DEPENDENCY_COMPILER)
else()
  set(EDGEINFER_DEPENDENCY_COMPILER "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" CACHE INTERNAL "")
endif()
if(DEFINED ENV{EDGEINFER_DOWNLOADS})
  set(EDGEINFER_DOWNLOADS "$ENV{EDGEINFER_DOWNLOADS}")
else()
  set(EDGEINFER_DOWNLOADS "${EDGEINFER_CACHE}/downloads")
endif()

set(recipes "${CMAKE_CURRENT_LIST_DIR}/dependencies")
include("${recipes}/pins.cmake")

# Hashes the compiler, the toolchain file, the dependency's recipe, and the pins that the recipe fetches.
function(dependency_key name result)
  set(fingerprint "${EDGEINFER_DEPENDENCY_COMPILER}")
  foreach(input IN ITEMS "${recipes}/CMakeLists.txt" "${recipes}/${name}.cmake" ${CMAKE_TOOLCHAIN_FILE})
    file(SHA256 "${input}" hash)
    string(APPEND fingerprint " ${hash}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${input}")
  endforeach()
  file(STRINGS "${recipes}/${name}.cmake" fetch_line REGEX "^fetch\\(")
  string(REGEX REPLACE "^fetch\\((.*)\\)" "\\1" pins "${fetch_line}")
  separate_arguments(pins)
  foreach(pinned IN LISTS pins)
    string(APPEND fingerprint " ${${pinned}_PIN}")
  endforeach()
  string(SHA256 key "${fingerprint}")
  string(SUBSTRING "${key}" 0 12 key)
  set(${result} "${key}" PARENT_SCOPE)
endfunction()

# import_dependency(NAME [ARCHIVES ...] [NEEDS ...] [DEFINES ...]) defines deps::NAME and NAME_PREFIX, and adds NAME
# to EDGEINFER_DEPENDENCIES.
function(import_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES;NEEDS;DEFINES")
  dependency_key(${name} key)
  set(prefix "${EDGEINFER_CACHE}/built/${CMAKE_SYSTEM_PROCESSOR}/${name}-${key}")
  list(TRANSFORM arg_ARCHIVES REPLACE "(.+)" "${prefix}/lib/lib\\1.a")
  add_library(deps::${name} INTERFACE IMPORTED)
  target_include_directories(deps::${name} INTERFACE "${prefix}/include")
  target_link_libraries(deps::${name} INTERFACE ${arg_ARCHIVES} ${arg_NEEDS})
  target_compile_definitions(deps::${name} INTERFACE ${arg_DEFINES})
  set(${name}_PREFIX "${prefix}" PARENT_SCOPE)
  set(EDGEINFER_DEPENDENCIES ${EDGEINFER_DEPENDENCIES} ${name} PARENT_SCOPE)
endfunction()

function(list_missing_dependencies result)
  set(missing "")
  foreach(name IN LISTS EDGEINFER_DEPENDENCIES)
    if(NOT EXISTS "${${name}_PREFIX}/complete")
      list(APPEND missing ${name})
    endif()
  endforeach()
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()

# One build makes all that are missing, so that every core has work.
function(build_missing_dependencies)
  # The work folder's name has no key, so that ccache recognizes the objects when a recipe changes.
  set(work "${EDGEINFER_CACHE}/built/${CMAKE_SYSTEM_PROCESSOR}-work")
  list_missing_dependencies(missing)
  if(missing)
    file(LOCK "${work}.lock" GUARD FUNCTION)
    list_missing_dependencies(missing) # The lock's last holder may have built them.
  endif()
  if(NOT missing)
    return()
  endif()
  list(JOIN missing ", " names)
  message(STATUS "Building the dependencies, once, into ${EDGEINFER_CACHE}: ${names}")
  file(REMOVE_RECURSE "${work}")
  if(CCACHE)
    set(launcher "${CCACHE}")
  endif()
  foreach(name IN LISTS missing)
    list(APPEND prefixes "-D${name}_PREFIX=${${name}_PREFIX}")
  endforeach()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -S "${recipes}" -B "${work}" -G "${CMAKE_GENERATOR}" -Wno-deprecated --no-warn-unused-cli
            --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_MESSAGE=NEVER
            "-DDEPENDENCIES=${missing}" ${prefixes} "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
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
  foreach(name IN LISTS missing)
    file(TOUCH "${${name}_PREFIX}/complete")
  endforeach()
endfunction()

find_package(Threads REQUIRED)
# kernels/xnnpack stands in for pthreadpool, of which only the header is used.
import_dependency(xnnpack ARCHIVES XNNPACK microkernels-prod cpuinfo NEEDS Threads::Threads)
import_dependency(onnx ARCHIVES onnx_proto protobuf-lite NEEDS Threads::Threads)
import_dependency(fmt ARCHIVES fmt)
import_dependency(cli11 ARCHIVES CLI11 DEFINES CLI11_COMPILE)
import_dependency(json)
import_dependency(zlib ARCHIVES minizip z)
import_dependency(png ARCHIVES png NEEDS deps::zlib)
import_dependency(jpeg ARCHIVES jpeg)
import_dependency(webp ARCHIVES webp)
import_dependency(yuv ARCHIVES yuv)
import_dependency(stb)
import_dependency(utf8)
import_dependency(miniaudio ARCHIVES miniaudio)
import_dependency(speexdsp ARCHIVES speexdsp DEFINES OUTSIDE_SPEEX RANDOM_PREFIX=edgeinfer)
if(EDGEINFER_BUILD_TESTS)
  import_dependency(gtest NEEDS Threads::Threads)
endif()
build_missing_dependencies()
