# Defines edgeinfer::edgeinfer, the shared library, and edgeinfer::static.
if(TARGET edgeinfer::edgeinfer)
  return()
endif()
get_filename_component(_edgeinfer_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

add_library(edgeinfer::edgeinfer SHARED IMPORTED)
set_target_properties(edgeinfer::edgeinfer PROPERTIES
  IMPORTED_LOCATION "${_edgeinfer_prefix}/lib/libedgeinfer.so.1"
  IMPORTED_SONAME libedgeinfer.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${_edgeinfer_prefix}/include")

add_library(edgeinfer::static STATIC IMPORTED)
set_target_properties(edgeinfer::static PROPERTIES
  IMPORTED_LOCATION "${_edgeinfer_prefix}/lib/libedgeinfer.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_edgeinfer_prefix}/include"
  INTERFACE_LINK_LIBRARIES "stdc++;m;pthread")

unset(_edgeinfer_prefix)
