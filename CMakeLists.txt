cmake_minimum_required(VERSION 3.21)

file(STRINGS include/salvo.h version_lines REGEX "^#define SALVO_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version . version)
project(salvo VERSION ${version} LANGUAGES C
        DESCRIPTION "Distributed block-sparse matrix multiplication")

set(SALVO_MPI AUTO CACHE STRING "Use MPI: AUTO, ON or OFF")
set(SALVO_OPENMP AUTO CACHE STRING "Use OpenMP: AUTO, ON or OFF")
set(SALVO_LIBXSMM AUTO CACHE STRING "Use LIBXSMM 1.x: AUTO, ON or OFF")
set(SALVO_BLAS AUTO CACHE STRING "Use a BLAS: AUTO, ON or OFF")
option(SALVO_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SALVO_WERROR "Treat warnings as errors" OFF)
option(SALVO_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)
add_subdirectory(tools/salvo)

if(SALVO_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(perf)
  add_subdirectory(tests)
endif()
