# What the packages hold.
set(doc share/doc/edgeinfer)
configure_file(packaging/edgeinfer.1.in edgeinfer.1 @ONLY)

install(TARGETS edgeinfer DESTINATION bin)
install(FILES "${PROJECT_BINARY_DIR}/edgeinfer.1" DESTINATION share/man/man1)
install(DIRECTORY examples/fashion DESTINATION share/edgeinfer/examples PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${doc} RENAME copyright)
install(FILES README.md packaging/NOTICE DESTINATION ${doc})
install(DIRECTORY docs "${EDGEINFER_DEPENDENCIES}/licences" "${EDGEINFER_JPEG}/licences" DESTINATION ${doc})

# Of the C and C++ libraries, which the ARM programs link statically.
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CXX_COMPILER_VERSION}")
install(FILES /usr/share/doc/libc6/copyright /usr/share/common-licenses/LGPL-2.1 DESTINATION ${doc}/licences/glibc OPTIONAL)
install(FILES /usr/share/doc/gcc-${compiler_major}-base/copyright /usr/share/common-licenses/GPL-3
        DESTINATION ${doc}/licences/gcc OPTIONAL)
