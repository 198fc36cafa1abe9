fetch(cli11)

add_library(CLI11 "${cli11_SOURCE}/src/Precompile.cpp")
target_include_directories(CLI11 PRIVATE "${cli11_SOURCE}/include")
target_compile_definitions(CLI11 PRIVATE CLI11_COMPILE)
target_compile_features(CLI11 PRIVATE cxx_std_20)
target_compile_options(CLI11 PRIVATE -Os)

provide_archives(CLI11)
provide_headers(DIRECTORY "${cli11_SOURCE}/include/")
provide_licences(cli11)
