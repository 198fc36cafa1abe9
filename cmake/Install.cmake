# What the packages hold.
set(doc share/doc/edgeinfer)
configure_file(packaging/edgeinfer.1.in edgeinfer.1 @ONLY)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(edgeinfer-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(packaging/edgeinfer.pc.in edgeinfer.pc @ONLY)
install(TARGETS edgeinfer_shared DESTINATION lib)
install(FILES "${static_library}" DESTINATION lib)
install(DIRECTORY include/edgeinfer DESTINATION include)
install(FILES "${PROJECT_BINARY_DIR}/edgeinfer.pc" DESTINATION lib/pkgconfig)
install(FILES packaging/edgeinfer-config.cmake "${PROJECT_BINARY_DIR}/edgeinfer-config-version.cmake"
        DESTINATION lib/cmake/edgeinfer)
install(DIRECTORY examples/embedding DESTINATION share/edgeinfer/examples PATTERN __pycache__ EXCLUDE)

install(TARGETS edgeinfer DESTINATION bin)
install(FILES "${PROJECT_BINARY_DIR}/edgeinfer.1" DESTINATION share/man/man1)
install(DIRECTORY examples/digits examples/fashion DESTINATION share/edgeinfer/examples PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${doc} RENAME copyright)
install(FILES README.md packaging/NOTICE DESTINATION ${doc})
install(DIRECTORY docs DESTINATION ${doc})
foreach(name IN LISTS EDGEINFER_DEPENDENCIES)
  if(NOT name STREQUAL "gtest")
    install(DIRECTORY "${${name}_PREFIX}/licences" DESTINATION ${doc})
  endif()
endforeach()

# Of the C and C++ libraries, which the ARM programs link statically.
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CXX_COMPILER_VERSION}")
install(FILES /usr/share/doc/libc6/copyright /usr/share/common-licenses/LGPL-2.1 DESTINATION ${doc}/licences/glibc OPTIONAL)
install(FILES /usr/share/doc/gcc-${compiler_major}-base/copyright /usr/share/common-licenses/GPL-3
        DESTINATION ${doc}/licences/gcc OPTIONAL)
