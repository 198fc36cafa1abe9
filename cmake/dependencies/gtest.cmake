# Only GoogleTest's source. tests/CMakeLists.txt compiles it, so that a build of the program alone does not.
fetch(googletest)

foreach(part googletest googlemock)
  provide_headers(DIRECTORY "${googletest_SOURCE}/${part}/include/")
  install(DIRECTORY "${googletest_SOURCE}/${part}/src" DESTINATION "${PREFIX}")
endforeach()
