# Stands in for the top-level CMakeLists.txt in the Dockerfile's dependency layer.
cmake_minimum_required(VERSION 3.25)
project(edgeinfer LANGUAGES C CXX)
set(EDGEINFER_BUILD_TESTS ON)
include(cmake/Dependencies.cmake)
