# libjpeg-turbo's CMake file must be the top one, so it is built as a project of its own.
fetch(libjpeg-turbo)

include(ExternalProject)
set(source "${libjpeg-turbo_SOURCE}")
set(binary "${CMAKE_BINARY_DIR}/libjpeg-turbo")
# The x86 vector code is built only where NASM is installed.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm|aarch64")
  set(neon ON)
else()
  set(neon OFF)
endif()

ExternalProject_Add(jpeg
  SOURCE_DIR "${source}"
  BINARY_DIR "${binary}"
  CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_POSITION_INDEPENDENT_CODE=ON
             "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}"
             "-DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}"
             "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS} -ffunction-sections -fdata-sections -w -ffile-prefix-map=${EDGEINFER_CACHE}=."
             -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DWITH_ARITH_ENC=OFF -DWITH_SIMD=ON -DREQUIRE_SIMD=${neon}
  BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target jpeg-static
  INSTALL_COMMAND "")

install(FILES "${binary}/libjpeg.a" DESTINATION "${PREFIX}/lib")
provide_headers(FILES "${binary}/jconfig.h" "${source}/jpeglib.h" "${source}/jmorecfg.h" "${source}/jerror.h")
provide_licences(libjpeg-turbo)
