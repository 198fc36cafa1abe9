# A project of its own, built against an installed edgeinfer:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(edgeinfer_examples C CXX)

find_package(edgeinfer 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE edgeinfer::static)

add_executable(classify_in_threads classify_in_threads.cc)
target_compile_features(classify_in_threads PRIVATE cxx_std_17)
target_link_libraries(classify_in_threads PRIVATE edgeinfer::edgeinfer Threads::Threads)

add_executable(find_in_c find.c)
target_link_libraries(find_in_c PRIVATE edgeinfer::static)

add_executable(find_in_cxx find.cc)
target_compile_features(find_in_cxx PRIVATE cxx_std_17)
target_link_libraries(find_in_cxx PRIVATE edgeinfer::edgeinfer)
